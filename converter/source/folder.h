#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "converter/source/source.h"
#include "converter/source/walk.h"
#include "system/descriptor.h"

namespace seekless::converter {

// A folder tree. It is listed once, on construction, and its files are read in their order on the disk.
class FolderSource final : public Source {
 public:
  FolderSource(const std::filesystem::path& root, uint32_t number, const ListingProgress& progress,
               const std::vector<std::string>& field_endings);

  const SourceTraits& traits() override { return traits_; }
  void Scan(const Visitor& visitor) override;

  // The sorted paths of its archives, if it has no images of its own.
  std::vector<std::string> ArchivesInPlaceOfImages() const;

 private:
  void ReadClassNumbers();

  std::filesystem::path root_;
  system::Descriptor folder_;
  std::vector<FolderEntry> entries_;  // in physical order
  SourceTraits traits_;
};

}  // namespace seekless::converter
