#pragma once

#include <utility>

#include "system/file.h"
#include "system/volume.h"

namespace seekless::system {

// A folder on a disk, or on a mounted file server. Its cache is the kernel's page cache.
class LocalVolume final : public Volume {
 public:
  LocalVolume(FileSystem& fs, Path folder) : fs_(fs), folder_(std::move(folder)) {}

  const Path& location() const override { return folder_; }
  std::unique_ptr<ReadableFile> Open(std::string_view name, Caching caching) const override {
    return fs_.Open(folder_ / name, AccessFor(caching));
  }
  std::unique_ptr<VolumeClient> Connect() const override;
  std::vector<std::string> ListNames() const override { return system::ListNames(folder_); }
  EntryKind KindOf(std::string_view name) const override;
  std::optional<uint64_t> SizeOf(std::string_view name) const override;

 private:
  FileSystem& fs_;
  Path folder_;
};

}  // namespace seekless::system
