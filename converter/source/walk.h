// Lists a folder tree with few seeks.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "converter/source/source.h"
#include "system/descriptor.h"

namespace seekless::converter {

struct FolderEntry {
  SourceFile file;  // without its key
  int64_t modified_ns = 0;
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t disk_offset = 0;   // of the first byte; 0 where the file system does not say
  bool may_be_field = false;  // though it is of the kind kOther
};

// Finding them opens every file.
enum class DiskOffsets { kFind, kLeaveOut };

// Everything below `root`, which is open as `folder`, in no particular order. Follows links, but none that leads back
// to a folder above it, and enters no junk folder.
std::vector<FolderEntry> WalkFolder(const std::filesystem::path& root, const system::Descriptor& folder,
                                    const ListingProgress& progress, const std::vector<std::string>& field_endings,
                                    DiskOffsets offsets = DiskOffsets::kFind);

}  // namespace seekless::converter
