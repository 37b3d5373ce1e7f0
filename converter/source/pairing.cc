#include "converter/source/pairing.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "converter/plain_text.h"
#include "converter/source/webdataset.h"

namespace seekless::converter {

void FilePairing::AddFile(const SourceFile& file, uint32_t sample) {
  for (size_t pattern = 0; pattern < files_.size(); ++pattern) {
    if (std::optional<std::string> star = patterns_.files[pattern].Match(file.path)) {
      files_[pattern].push_back({std::move(*star), {file.key, file.bytes}, sample});
    }
  }
}

// As on extraction, the last file of a name counts.
FilePairing::Candidate* FilePairing::Find(size_t pattern, const std::string& star, uint32_t source,
                                          std::optional<uint32_t> sample) {
  std::vector<Candidate>& files = files_[pattern];
  const auto place = [](const Candidate& one) { return std::tie(one.star, one.file.key.source, one.sample); };
  const uint32_t last_sample = sample.value_or(UINT32_MAX);
  const auto after = std::partition_point(files.begin(), files.end(), [&](const Candidate& one) {
    return place(one) <= std::tie(star, source, last_sample);
  });
  if (after == files.begin()) return nullptr;
  Candidate& last = after[-1];
  return last.star == star && last.file.key.source == source && (!sample || last.sample == sample) ? &last : nullptr;
}

void FilePairing::Pair(Listing& listing, const std::set<uint32_t>& sources_with_images) {
  for (size_t pattern = 0; pattern < files_.size(); ++pattern) {
    std::vector<Candidate>& files = files_[pattern];
    std::stable_sort(files.begin(), files.end(), [](const Candidate& a, const Candidate& b) {
      return std::tie(a.star, a.file.key.source, a.sample) < std::tie(b.star, b.file.key.source, b.sample);
    });
    std::set<uint32_t> shared_sources;
    for (const Candidate& one : files) {
      if (!sources_with_images.contains(one.file.key.source)) shared_sources.insert(one.file.key.source);
    }
    for (const uint32_t source : shared_sources) std::erase(listing.sources_without_images, source);

    for (std::vector<ListedImage>* images : {&listing.images, &listing.ignored_images}) {
      for (ListedImage& image : *images) {
        const std::string star = patterns_.StarOf(image.path);
        const bool is_member = KeyOf(patterns_.files[pattern].Fill(star)) == KeyOf(Composed(image.path));
        Candidate* found =
            Find(pattern, star, image.key.source, is_member ? std::optional(image.sample) : std::nullopt);
        for (const uint32_t source : shared_sources) {
          if (found == nullptr) found = Find(pattern, star, source, std::nullopt);
        }
        image.field_files.push_back(found != nullptr ? std::optional(found->file) : std::nullopt);
        if (found != nullptr) found->is_paired = true;
      }
    }
    PatternFiles& counts = listing.pattern_files.emplace_back(PatternFiles{.matching = files.size()});
    for (const Candidate& one : files) {
      if (!one.is_paired && counts.without_image++ == 0) counts.example = patterns_.files[pattern].Fill(one.star);
    }
    files = std::vector<Candidate>();
  }
}

}  // namespace seekless::converter
