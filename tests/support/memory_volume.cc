#include "tests/support/memory_volume.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "system/file.h"
#include "tests/support/files.h"

namespace seekless::testing {
namespace {

class MemoryFile final : public system::ReadableFile {
 public:
  MemoryFile(const MemoryVolume& volume, Path location, std::shared_ptr<const std::vector<uint8_t>> bytes)
      : volume_(volume), location_(std::move(location)), bytes_(std::move(bytes)) {}

  size_t ReadAt(uint64_t offset, std::span<uint8_t> out) const override {
    if (volume_.before_read) volume_.before_read(location_, offset, out.size());
    if (offset >= Size()) return 0;
    const size_t count = std::min<uint64_t>(out.size(), Size() - offset);
    std::copy_n(bytes_->data() + offset, count, out.data());
    return count;
  }
  uint64_t Size() const override { return bytes_->size(); }
  const system::FileCache& cache() const override { return *volume_.cache; }

 private:
  const MemoryVolume& volume_;
  Path location_;
  std::shared_ptr<const std::vector<uint8_t>> bytes_;
};

class MemoryClient final : public system::VolumeClient {
 public:
  explicit MemoryClient(const MemoryVolume& volume) : volume_(volume) {}

  system::Medium& MediumOf(std::string_view) override { return *volume_.medium; }
  std::shared_ptr<const system::ReadableFile> Get(std::string_view name, system::Caching caching) override {
    return volume_.Open(name, caching);
  }
  void Forget(std::string_view, system::Caching) override {}
  void ForgetAll() override {}

 private:
  const MemoryVolume& volume_;
};

}  // namespace

void MemoryVolume::Load(const Path& folder) {
  decltype(files_) files;
  for (const std::string& name : system::ListNames(folder)) {
    files[name] = std::make_shared<std::vector<uint8_t>>(ReadFile(folder / name));
  }
  const std::lock_guard lock(mutex_);
  files_.swap(files);
}

std::unique_ptr<system::ReadableFile> MemoryVolume::Open(std::string_view name, system::Caching) const {
  Contents contents = Find(name);
  if (!contents) system::ThrowIoError("open", location_ / name, ENOENT);
  return std::make_unique<MemoryFile>(*this, location_ / name, std::move(contents));
}

std::unique_ptr<system::VolumeClient> MemoryVolume::Connect() const { return std::make_unique<MemoryClient>(*this); }

std::vector<std::string> MemoryVolume::ListNames() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  names.reserve(files_.size());
  for (const auto& [name, contents] : files_) names.push_back(name);
  return names;
}

system::EntryKind MemoryVolume::KindOf(std::string_view name) const {
  if (name.empty()) return system::EntryKind::kFolder;
  return Find(name) ? system::EntryKind::kFile : system::EntryKind::kAbsent;
}

std::optional<uint64_t> MemoryVolume::SizeOf(std::string_view name) const {
  const Contents contents = Find(name);
  return contents ? std::optional(contents->size()) : std::nullopt;
}

MemoryVolume::Contents MemoryVolume::Find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = files_.find(name);
  return found == files_.end() ? nullptr : found->second;
}

}  // namespace seekless::testing
