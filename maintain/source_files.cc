#include "maintain/source_files.h"

#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include "converter/fields/field_inputs.h"
#include "converter/plain_text.h"
#include "converter/samples/pack_source.h"

namespace seekless::maintain {

SourceFiles::SourceFiles(const std::vector<std::filesystem::path>& paths, const format::Description& description,
                         BytesProgress on_progress, converter::SampleImages wanted)
    : on_progress_(on_progress ? std::move(on_progress) : [](std::string_view, uint64_t, uint64_t) {}) {
  const converter::ListingProgress listing_progress = [this](uint64_t) { on_progress_("listing the source", 0, 0); };
  const converter::FilePatterns patterns = converter::FilePatternsOf(description);
  sources_ = converter::OpenSources(paths, listing_progress, patterns.Endings());
  for (const auto& source : sources_) converter::ListFiles(*source, unlisted_, listing_progress);
  listing_ = converter::Arrange(unlisted_, sources_, wanted, patterns);
  DropListedFiles();
  for (size_t number = 0; number < size(); ++number) {
    const std::string& path = image(number).path;
    // A pack may have a file that it once left out.
    const auto [entry, is_new] = by_path_.emplace(path, number);
    if (!is_new && !image(entry->second).problem.empty()) entry->second = number;
    if (std::string composed = converter::Composed(path); composed != path)
      by_composed_path_.emplace(std::move(composed), number);
  }
}

void SourceFiles::DropListedFiles() {
  std::vector<converter::FileKey> keys;
  for (size_t number = 0; number < size(); ++number) {
    keys.push_back(image(number).key);
    for (const std::optional<converter::FieldFile>& file : image(number).field_files) {
      if (file) keys.push_back(file->key);
    }
  }
  std::ranges::sort(keys);
  // They are dropped by name, because an archive may hold the same file twice.
  std::unordered_set<uint64_t> names;
  for (const converter::SourceFile& file : unlisted_) {
    if (std::ranges::binary_search(keys, file.key)) names.insert(converter::NameHash(file));
  }
  std::erase_if(unlisted_, [&](const converter::SourceFile& file) {
    const bool is_content = file.kind == converter::FileKind::kImage || file.kind == converter::FileKind::kOther;
    return !is_content || names.contains(converter::NameHash(file));
  });
  unlisted_.shrink_to_fit();
}

const converter::ListedImage& SourceFiles::image(size_t number) const {
  const size_t listed = listing_.images.size();
  return number < listed ? listing_.images[number] : listing_.ignored_images[number - listed];
}

std::optional<size_t> SourceFiles::Find(std::string_view path) const {
  if (const auto found = by_path_.find(path); found != by_path_.end()) return found->second;
  const std::string composed = converter::Composed(path);
  if (const auto found = by_path_.find(composed); found != by_path_.end()) return found->second;
  if (const auto found = by_composed_path_.find(composed); found != by_composed_path_.end()) return found->second;
  return std::nullopt;
}

size_t SourceFiles::LastCopyOf(size_t number) const {
  while (number + 1 < listing_.images.size() && image(number + 1).name_hash == image(number).name_hash) ++number;
  return number;
}

void SourceFiles::Read(std::span<const size_t> numbers, std::string_view stage,
                       const std::function<void(size_t, const converter::FileContents&)>& take) const {
  std::map<converter::FileKey, size_t> number_of;
  std::map<converter::FileKey, uint64_t> files;
  for (const size_t number : numbers) {
    number_of[image(number).key] = number;
    files[image(number).key] = image(number).bytes;
  }
  Read(files, stage,
       [&](converter::FileKey key, const converter::FileContents& contents) { take(number_of.at(key), contents); });
}

void SourceFiles::Read(const std::map<converter::FileKey, uint64_t>& files, std::string_view stage,
                       const std::function<void(converter::FileKey, const converter::FileContents&)>& take) const {
  if (files.empty()) return;
  uint64_t total_bytes = 0;
  for (const auto& [key, bytes] : files) total_bytes += bytes;
  std::set<converter::FileKey> taken;
  uint64_t done_bytes = 0;
  const converter::Visitor visitor = {
      .wants = [&](const converter::SourceFile& file) { return files.contains(file.key); },
      .take =
          [&](const converter::SourceFile& file, const converter::FileContents& contents) {
            taken.insert(file.key);
            take(file.key, contents);
            on_progress_(stage, done_bytes += files.at(file.key), total_bytes);
          }};
  for (const auto& source : sources_) source->Scan(visitor);
  for (const auto& [key, bytes] : files) {
    if (!taken.contains(key)) take(key, {.problem = "it has gone since it was listed"});
  }
}

}  // namespace seekless::maintain
