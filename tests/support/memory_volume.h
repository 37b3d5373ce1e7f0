#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "system/volume.h"

namespace seekless::testing {

// A volume with no files behind it and no real cache. Its location is no real path, so code that goes around the seam
// fails.
class MemoryVolume final : public system::Volume {
 public:
  // Called with a file's location before each read of it, on the reading thread. It may throw, or wait.
  std::function<void(const Path& file, uint64_t offset, size_t bytes)> before_read;
  std::shared_ptr<system::Medium> medium = std::make_shared<system::Medium>();
  std::shared_ptr<const system::FileCache> cache = std::make_shared<system::FileCache>();  // of all its files

  // Replaces the contents by a copy of the folder's files. Those that are open stay as they were.
  void Load(const Path& folder);

  const Path& location() const override { return location_; }
  std::unique_ptr<system::ReadableFile> Open(std::string_view name, system::Caching caching) const override;
  std::unique_ptr<system::VolumeClient> Connect() const override;
  std::vector<std::string> ListNames() const override;
  system::EntryKind KindOf(std::string_view name) const override;
  std::optional<uint64_t> SizeOf(std::string_view name) const override;

 private:
  using Contents = std::shared_ptr<const std::vector<uint8_t>>;

  Contents Find(std::string_view name) const;

  const Path location_ = "memory://pack";
  mutable std::mutex mutex_;
  std::map<std::string, Contents, std::less<>> files_;
};

}  // namespace seekless::testing
