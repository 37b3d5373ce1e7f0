#include "converter/source/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>
#include <tuple>
#include <unordered_set>

#include "converter/plain_text.h"
#include "converter/source/left_out.h"
#include "converter/source/names.h"
#include "converter/source/pairing.h"
#include "converter/source/webdataset.h"
#include "converter/source/whole_samples.h"
#include "format/hash.h"
#include "format/limits.h"
#include "format/manifest.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

constexpr size_t kMostNamedSuffixes = 4;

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
std::optional<std::string> RemoveWrapper(std::span<SourceFile> files, bool even_without_subfolders,
                                         const FilePatterns& patterns) {
  std::string wrapper;
  bool has_subfolders = false;
  for (const SourceFile& file : files) {
    const std::string_view folder = ShownFolder(file);
    if (folder.empty() && file.kind != FileKind::kImage) continue;
    if (wrapper.empty()) wrapper = folder;
    if (folder.empty() || folder != wrapper) return {};
    has_subfolders |= (file.kind == FileKind::kFolder ? file.path : ParentFolder(file.path)) != folder;
  }
  if (wrapper.empty() || !(has_subfolders || even_without_subfolders) || patterns.StartsWithFolder(wrapper)) return {};
  for (SourceFile& file : files) {
    if (TopFolder(file.path) == wrapper || file.path == wrapper) file.path.erase(0, wrapper.size() + 1);
  }
  return wrapper;
}

class Arranger {
 public:
  Arranger(SampleImages wanted, const FilePatterns& patterns)
      : wanted_(patterns.images ? SampleImages::kAll : wanted), patterns_(patterns), pairing_(patterns) {}

  // `files` are those of one source, by key.
  void AddSource(std::span<SourceFile> files, Source& source, bool is_only_source) {
    const SourceTraits& traits = source.traits();
    if (traits.samples) {
      sources_with_images_.insert(files[0].key.source);
      return AddWholeSamples(files, *traits.samples, listing_, whole_samples_);
    }
    std::vector<uint64_t> hashes;
    for (const SourceFile& file : files) hashes.push_back(NameHash(file));
    std::string innermost;
    while (const auto wrapper = traits.may_have_wrapper
                                    ? RemoveWrapper(files, innermost.empty() && is_only_source, patterns_)
                                    : std::nullopt) {
      innermost = *wrapper;
    }
    if (!innermost.empty()) listing_.wrappers.insert(innermost);

    const std::vector<FilePatterns::Use> uses = Select(files);
    AddFolders(files, uses);
    const Grouping grouping = GroupMembers(files, {traits.is_tar, wanted_ == SampleImages::kAll});
    listing_.has_webdataset |= grouping.is_webdataset;
    const std::map<size_t, std::string> left_out = FindLeftOutImages(source, files, uses, grouping, patterns_);
    for (size_t i = 0; i < files.size(); ++i) {
      const SourceFile& file = files[i];
      const Member& member = grouping.members[i];
      if (uses[i] == FilePatterns::Use::kFieldFile) pairing_.AddFile(file, member.sample);
      if (uses[i] != FilePatterns::Use::kAsUsual) continue;
      if (const auto cause = left_out.find(i); cause != left_out.end()) {
        unreadable_.push_back({file.key, hashes[i], 0, file.path, cause->second});
        continue;
      }
      if (member.role == Member::Role::kIgnored) ++listing_.ignored_members[MemberSuffix(file.path)];
      listing_.superseded_files += member.role == Member::Role::kSuperseded;
      listing_.junk_files += file.kind == FileKind::kJunk;
      listing_.class_numbers_without_image +=
          file.kind == FileKind::kClassNumber && member.role == Member::Role::kUnused;
      if (file.kind == FileKind::kOther) AddOtherFile(file.path);
      if (file.kind == FileKind::kUnreadable) unreadable_.push_back({file.key, hashes[i], 0, file.path, file.text});
      if (file.kind != FileKind::kImage || member.role == Member::Role::kSuperseded) continue;
      ListedImage image{file.key, hashes[i], file.bytes, file.path};
      image.sample = member.sample;
      if (member.has_rival_class_files) image.class_file = ClassFile::kSeveralFiles;
      if (member.class_file) {
        const std::optional<int32_t> number = ParseClassNumber(files[*member.class_file].text);
        image.class_file = number ? ClassFile::kNumber : ClassFile::kNoNumber;
        image.class_number = number.value_or(kNoLabel);
      }
      const bool is_packed = member.role == Member::Role::kImage;
      if (is_packed && grouping.is_webdataset && listing_.packed_suffixes.size() < kMostNamedSuffixes) {
        listing_.packed_suffixes.insert(MemberSuffix(file.path));
      }
      (is_packed ? listing_.images : listing_.ignored_images).push_back(std::move(image));
      sources_with_images_.insert(file.key.source);
    }
  }

  Listing Finish(size_t source_count) {
    for (uint32_t source = 0; source < source_count; ++source) {
      if (!sources_with_images_.contains(source)) listing_.sources_without_images.push_back(source);
    }
    pairing_.Pair(listing_, sources_with_images_);
    SortAsImageFolder(listing_.images);
    RenameRepeatedPaths();
    SortAsImageFolder(unreadable_);
    listing_.images.insert(listing_.images.end(), unreadable_.begin(), unreadable_.end());
    PutWholeSamplesFirst(std::move(whole_samples_), listing_);
    if (listing_.images.size() > format::kMaxIds)
      throw Error("the sources hold more images than a pack can. Split them into several packs");
    listing_.folders.assign(folders_.begin(), folders_.end());
    std::sort(listing_.folders.begin(), listing_.folders.end(),
              [](const std::string& a, const std::string& b) { return WithSurrogates(a) < WithSurrogates(b); });
    return std::move(listing_);
  }

 private:
  // A file that is no sample becomes one of the kind kOther.
  std::vector<FilePatterns::Use> Select(std::span<SourceFile> files) {
    std::vector<FilePatterns::Use> uses;
    uses.reserve(files.size());
    for (SourceFile& file : files) {
      const FilePatterns::Use use = uses.emplace_back(patterns_.UseOf(file));
      if (use == FilePatterns::Use::kUnselected && listing_.unselected_images++ == 0)
        listing_.unselected_example = file.path;
      if (use == FilePatterns::Use::kUnselected && patterns_.images && listing_.unselected_by_extension.empty() &&
          patterns_.images->WithAnyExtension().Match(file.path)) {
        listing_.unselected_by_extension = file.path;
      }
      if (use != FilePatterns::Use::kAsUsual) file.kind = FileKind::kOther;
    }
    return uses;
  }

  // A class is the same in two sources even if only one of them comes from macOS.
  void AddFolders(std::span<const SourceFile> files, std::span<const FilePatterns::Use> uses) {
    std::set<std::string_view> shown;
    for (const SourceFile& file : files) shown.insert(ShownFolder(file));
    // A folder with fields' files is a class only if it has images too.
    for (size_t i = 0; i < files.size(); ++i) {
      if (uses[i] == FilePatterns::Use::kFieldFile) shown.erase(ShownFolder(files[i]));
    }
    for (const SourceFile& file : patterns_.files.empty() ? files.first(0) : files) {
      if (file.kind == FileKind::kImage) shown.insert(ShownFolder(file));
    }
    shown.erase("");
    std::erase_if(shown, [&](std::string_view folder) { return composed_folders_.contains(Composed(folder)); });
    for (const std::string_view folder : shown) {
      folders_.emplace(folder);
      composed_folders_.insert(Composed(folder));
    }
  }

  void AddOtherFile(const std::string& path) {
    ++listing_.other_files[ExtensionOf(path)];
    if (format::IsIndexName(BaseName(path))) listing_.packs.emplace(ParentFolder(path));
    if (ArchiveStem(path)) listing_.unread_archive = path;
  }

  // If the first source has a cat/1.jpg, the second's becomes cat/1.source2.jpg. Where one source has a key twice, its
  // second 1.jpg becomes 1.copy2.jpg.
  void RenameRepeatedPaths() {
    std::vector<ListedImage>& images = listing_.images;
    std::unordered_set<std::string_view> taken;
    for (size_t first = 0, copy = 1, i = 1; i < images.size(); ++i) {
      const bool repeats = images[i].path == images[first].path;
      copy = repeats && images[i].key.source == images[i - 1].key.source ? copy + 1 : 1;
      if (!repeats) {
        first = i;
        continue;
      }
      if (taken.empty()) {
        for (const ListedImage& image : images) taken.insert(image.path);  // keeps the first of each, which stays
      }
      const uint32_t source = images[i].key.source;
      const std::string mark = (source != images[first].key.source ? fmt::format(".source{}", source + 1) : "") +
                               (copy > 1 ? fmt::format(".copy{}", copy) : "");
      std::string& path = images[i].path;
      while (taken.contains(path)) path = MarkedPath(path, mark);
      taken.insert(path);
      ++(copy > 1 ? listing_.recurring_keys : listing_.renamed_images);
    }
  }

  SampleImages wanted_;
  const FilePatterns& patterns_;
  FilePairing pairing_;
  Listing listing_;
  std::vector<ListedImage> unreadable_;
  std::vector<ListedImage> whole_samples_;
  std::set<std::string> folders_;
  std::set<std::string> composed_folders_;
  std::set<uint32_t> sources_with_images_;
};

}  // namespace

uint64_t SourceBytes(const ListedImage& image) {
  uint64_t bytes = image.bytes;
  for (const std::optional<FieldFile>& file : image.field_files) bytes += file ? file->bytes : 0;
  return bytes;
}

uint64_t NameHash(const SourceFile& file) { return format::Checksum(format::AsBytes(file.path), file.key.source); }

void ListFiles(Source& source, std::vector<SourceFile>& files, const ListingProgress& progress) {
  uint64_t images = 0;
  source.Scan({.wants = [&](const SourceFile& file) {
    files.push_back(file);
    if (file.kind == FileKind::kImage && ++images % kImagesPerProgress == 0 && progress) progress(images);
    return false;
  }});
}

Listing Arrange(std::vector<SourceFile> files, const Sources& sources, SampleImages wanted,
                const FilePatterns& patterns) {
  std::sort(files.begin(), files.end(), [](const SourceFile& a, const SourceFile& b) { return a.key < b.key; });
  Arranger arranger(wanted, patterns);
  for (auto begin = files.begin(); begin != files.end();) {
    const uint32_t source = begin->key.source;
    const auto end =
        std::find_if(begin, files.end(), [&](const SourceFile& file) { return file.key.source != source; });
    arranger.AddSource({begin, end}, *sources.at(source), sources.size() == 1);
    begin = end;
  }
  files = {};
  return arranger.Finish(sources.size());
}

Listing ListSources(const Sources& sources, SampleImages wanted, const ListingProgress& progress,
                    const FilePatterns& patterns) {
  std::vector<SourceFile> files;
  for (const auto& source : sources) ListFiles(*source, files, source->traits().streamed ? progress : nullptr);
  return Arrange(std::move(files), sources, wanted, patterns);
}

}  // namespace seekless::converter
