#include "maintain/source_files.h"

#include <map>
#include <utility>

#include "converter/plain_text.h"

namespace seekless::maintain {

SourceFiles::SourceFiles(const std::vector<std::filesystem::path>& paths, BytesProgress on_progress)
    : on_progress_(on_progress ? std::move(on_progress) : [](std::string_view, uint64_t, uint64_t) {}) {
  const converter::ListingProgress listing_progress = [this](uint64_t) { on_progress_("listing the source", 0, 0); };
  sources_ = converter::OpenSources(paths, listing_progress);
  listing_ = converter::ListSources(sources_, converter::SampleImages::kMainOnly, listing_progress);
  for (size_t number = 0; number < size(); ++number) {
    const std::string& path = image(number).path;
    by_path_.emplace(path, number);
    if (std::string composed = converter::Composed(path); composed != path)
      by_composed_path_.emplace(std::move(composed), number);
  }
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
  if (numbers.empty()) return;
  std::map<converter::FileKey, size_t> wanted;
  uint64_t total_bytes = 0;
  for (const size_t number : numbers) {
    wanted[image(number).key] = number;
    total_bytes += image(number).bytes;
  }
  std::vector<bool> taken(size());
  uint64_t done_bytes = 0;
  const converter::Visitor visitor = {
      .wants =
          [&](const converter::SourceFile& file) {
            return file.kind == converter::FileKind::kImage && wanted.contains(file.key);
          },
      .take =
          [&](const converter::SourceFile& file, const converter::FileContents& contents) {
            const size_t number = wanted.at(file.key);
            taken[number] = true;
            take(number, contents);
            on_progress_(stage, done_bytes += image(number).bytes, total_bytes);
          }};
  for (const auto& source : sources_) source->Scan(visitor);
  for (const size_t number : numbers) {
    if (!taken[number]) take(number, {.problem = "it has gone since it was listed"});
  }
}

}  // namespace seekless::maintain
