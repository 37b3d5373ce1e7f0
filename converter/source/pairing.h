// Finds each image's field files.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "converter/source/file_patterns.h"
#include "converter/source/listing.h"

namespace seekless::converter {

class FilePairing {
 public:
  explicit FilePairing(const FilePatterns& patterns) : patterns_(patterns), files_(patterns.files.size()) {}

  // `sample` tells the samples of a WebDataset apart, where a key recurs. Call in the order of the keys.
  void AddFile(const SourceFile& file, uint32_t sample);

  // Sets each image's `field_files`, and counts them in the listing. A file comes from its image's own source, or else
  // from one that has no images, as where the masks are an archive of their own.
  void Pair(Listing& listing, const std::set<uint32_t>& sources_with_images);

 private:
  struct Candidate {
    std::string star;
    FieldFile file;
    uint32_t sample = 0;
    bool is_paired = false;
  };

  Candidate* Find(size_t pattern, const std::string& star, uint32_t source, std::optional<uint32_t> sample);

  const FilePatterns& patterns_;
  std::vector<std::vector<Candidate>> files_;  // by pattern
};

}  // namespace seekless::converter
