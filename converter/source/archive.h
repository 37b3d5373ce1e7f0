#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "converter/source/source.h"

namespace seekless::converter {

// What an ArchiveSource reads.
struct ArchiveLocation {
  std::filesystem::path path;         // an archive, or a folder of them
  std::string inside;                 // a folder or a file in that archive; empty for all of it
  std::vector<std::string> archives;  // in that folder
};

// Splits "all.zip/train" into its two halves, where all.zip is a file.
std::optional<ArchiveLocation> FindEnclosingArchive(const std::filesystem::path& path);

// Streams archives, and those nested in them, without extracting anything.
class ArchiveSource final : public Source {
 public:
  // Throws Error if the location's path is a file, but no archive.
  ArchiveSource(ArchiveLocation location, uint32_t number, ListingProgress progress = {});

  // For a folder inside an archive, the first call scans the archive to learn the folder's size.
  const SourceTraits& traits() override;
  void Scan(const Visitor& visitor) override;

 private:
  ArchiveLocation location_;
  uint32_t number_;
  ListingProgress progress_;
  std::optional<SourceTraits> traits_;
  std::optional<std::vector<SourceFile>> listed_;  // by that first call
};

}  // namespace seekless::converter
