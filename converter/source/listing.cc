#include "converter/source/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "format/hash.h"
#include "format/limits.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

// Bytes compare as Python's strings do once each byte that is not UTF-8 is encoded as its surrogate, U+DC00 + byte.
std::string WithSurrogates(std::string_view text) {
  std::string key;
  while (!text.empty()) {
    size_t length = 1;
    while (length <= 4 && !IsUtf8(text.substr(0, length))) ++length;
    const auto byte = static_cast<uint8_t>(text.front());
    if (length <= 4) {
      key += text.substr(0, length);
    } else {
      key += {'\xed', static_cast<char>(0xb0 | byte >> 6), static_cast<char>(0x80 | (byte & 0x3f))};
      length = 1;
    }
    text.remove_prefix(length);
  }
  return key;
}

// By class, then folder, then name. Files at the top come last, so the ids of the others are those of ImageFolder,
// which does not see them.
auto ImageFolderKey(std::string_view path) {
  return std::tuple(TopFolder(path).empty(), TopFolder(path), ParentFolder(path), BaseName(path));
}

void SortAsImageFolder(std::vector<ListedImage>& images) {
  const bool all_utf8 = std::all_of(images.begin(), images.end(), [](const auto& image) { return IsUtf8(image.path); });
  std::stable_sort(images.begin(), images.end(), [&](const ListedImage& a, const ListedImage& b) {
    if (all_utf8 || (IsUtf8(a.path) && IsUtf8(b.path))) return ImageFolderKey(a.path) < ImageFolderKey(b.path);
    return ImageFolderKey(WithSurrogates(a.path)) < ImageFolderKey(WithSurrogates(b.path));
  });
}

// The top-level folder that a file shows to exist, if any. An archive need not list its folders.
std::string_view ShownFolder(const SourceFile& file) {
  if (file.kind == FileKind::kJunk || file.kind == FileKind::kUnreadable) return {};
  const std::string_view top = TopFolder(file.path);
  return top.empty() && file.kind == FileKind::kFolder ? std::string_view(file.path) : top;
}

// Removes one top folder, with its slash, if it holds all folders and images. One without subfolders may be a class.
std::optional<std::string> RemoveWrapper(std::span<SourceFile> files, bool even_without_subfolders) {
  std::string wrapper;
  bool has_subfolders = false;
  for (const SourceFile& file : files) {
    const std::string_view folder = ShownFolder(file);
    if (folder.empty() && file.kind != FileKind::kImage) continue;
    if (wrapper.empty()) wrapper = folder;
    if (folder.empty() || folder != wrapper) return {};
    has_subfolders |= (file.kind == FileKind::kFolder ? file.path : ParentFolder(file.path)) != folder;
  }
  if (wrapper.empty() || !(has_subfolders || even_without_subfolders)) return {};
  for (SourceFile& file : files) {
    if (TopFolder(file.path) == wrapper || file.path == wrapper) file.path.erase(0, wrapper.size() + 1);
  }
  return wrapper;
}

std::string_view WithoutExtension(std::string_view path) {
  return path.substr(0, path.size() - ExtensionOf(path).size());
}

// The closest of a.b.cls and a.cls for a.b.jpg. WebDataset itself pairs files up to the first dot.
auto FindClassNumber(const std::unordered_map<std::string_view, int32_t>& by_stem, std::string_view path) {
  auto found = by_stem.end();
  while (!by_stem.empty() && found == by_stem.end() && !ExtensionOf(path).empty()) {
    path = WithoutExtension(path);
    found = by_stem.find(path);
  }
  return found;
}

int32_t ParseClassNumber(std::string_view text) {
  const std::optional<int64_t> number = ParseWholeNumber(Trim(text));
  return number && *number >= 0 && *number < format::kMaxClasses ? static_cast<int32_t>(*number) : kNoLabel;
}

class Arranger {
 public:
  // `files` are those of one source, by key.
  void AddSource(std::span<SourceFile> files, bool may_have_wrapper, bool is_only_source) {
    std::vector<uint64_t> hashes;
    for (const SourceFile& file : files) hashes.push_back(NameHash(file));
    std::string innermost;
    while (const auto wrapper =
               may_have_wrapper ? RemoveWrapper(files, innermost.empty() && is_only_source) : std::nullopt) {
      innermost = *wrapper;
    }
    if (!innermost.empty()) listing_.wrappers.insert(innermost);

    std::unordered_map<std::string_view, const SourceFile*> last_of_path;
    std::unordered_map<std::string_view, int32_t> class_numbers;
    for (const SourceFile& file : files) {
      if (file.kind == FileKind::kImage) last_of_path[file.path] = &file;
      if (file.kind == FileKind::kClassNumber) class_numbers[WithoutExtension(file.path)] = ParseClassNumber(file.text);
    }
    std::unordered_set<std::string_view> used_numbers;
    for (size_t i = 0; i < files.size(); ++i) {
      const SourceFile& file = files[i];
      if (const std::string_view folder = ShownFolder(file); !folder.empty()) folders_.emplace(folder);
      listing_.junk_files += file.kind == FileKind::kJunk;
      if (file.kind == FileKind::kOther) ++listing_.other_files[ExtensionOf(file.path)];
      if (file.kind == FileKind::kUnreadable) unreadable_.push_back({file.key, hashes[i], 0, file.path, file.text});
      if (file.kind != FileKind::kImage) continue;
      if (last_of_path[file.path] != &file) {
        ++listing_.superseded_files;
        continue;
      }
      ListedImage& image = listing_.images.emplace_back(ListedImage{file.key, hashes[i], file.bytes, file.path});
      if (const auto number = FindClassNumber(class_numbers, file.path); number != class_numbers.end()) {
        image.class_number = number->second;
        used_numbers.insert(number->first);
      }
    }
    listing_.class_numbers_without_image += class_numbers.size() - used_numbers.size();
  }

  Listing Finish() {
    SortAsImageFolder(listing_.images);
    RenameRepeatedPaths();
    SortAsImageFolder(unreadable_);
    listing_.images.insert(listing_.images.end(), unreadable_.begin(), unreadable_.end());
    if (listing_.images.size() > format::kMaxIds)
      throw Error("the sources hold more images than a pack can. Split them into several packs");
    listing_.folders.assign(folders_.begin(), folders_.end());
    std::sort(listing_.folders.begin(), listing_.folders.end(),
              [](const std::string& a, const std::string& b) { return WithSurrogates(a) < WithSurrogates(b); });
    return std::move(listing_);
  }

 private:
  // The second source's cat/1.jpg becomes cat/1.source2.jpg, if the first has a cat/1.jpg too.
  void RenameRepeatedPaths() {
    std::vector<ListedImage>& images = listing_.images;
    std::unordered_set<std::string_view> taken;
    for (size_t first = 0, i = 1; i < images.size(); ++i) {
      if (images[i].path != images[first].path) {
        first = i;
        continue;
      }
      if (taken.empty()) {
        for (const ListedImage& image : images) taken.insert(image.path);  // keeps the first of each, which stays
      }
      std::string& path = images[i].path;
      while (taken.contains(path)) path.insert(path.rfind('.'), fmt::format(".source{}", images[i].key.source + 1));
      taken.insert(path);
      ++listing_.renamed_images;
    }
  }

  Listing listing_;
  std::vector<ListedImage> unreadable_;
  std::set<std::string> folders_;
};

}  // namespace

uint64_t NameHash(const SourceFile& file) { return format::Checksum(format::AsBytes(file.path), file.key.source); }

void ListFiles(Source& source, std::vector<SourceFile>& files, const ListingProgress& progress) {
  uint64_t images = 0;
  source.Scan({.wants = [&](const SourceFile& file) {
    files.push_back(file);
    if (file.kind == FileKind::kImage && ++images % kImagesPerProgress == 0 && progress) progress(images);
    return false;
  }});
}

Listing Arrange(std::vector<SourceFile> files, const Sources& sources) {
  std::sort(files.begin(), files.end(), [](const SourceFile& a, const SourceFile& b) { return a.key < b.key; });
  Arranger arranger;
  for (auto begin = files.begin(); begin != files.end();) {
    const uint32_t source = begin->key.source;
    const auto end =
        std::find_if(begin, files.end(), [&](const SourceFile& file) { return file.key.source != source; });
    arranger.AddSource({begin, end}, sources.at(source)->traits().may_have_wrapper, sources.size() == 1);
    begin = end;
  }
  files = {};
  return arranger.Finish();
}

Listing ListSources(const Sources& sources, const ListingProgress& progress) {
  std::vector<SourceFile> files;
  for (const auto& source : sources) ListFiles(*source, files, source->traits().streamed ? progress : nullptr);
  return Arrange(std::move(files), sources);
}

}  // namespace seekless::converter
