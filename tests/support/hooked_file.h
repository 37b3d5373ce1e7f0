#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "system/file.h"

namespace seekless::testing {

// Calls `hook` with the offset and length before each read. The hook may throw, or wait.
class HookedFile : public system::File {
 public:
  HookedFile(std::unique_ptr<File> file, std::function<void(uint64_t, size_t)> hook)
      : file_(std::move(file)), hook_(std::move(hook)) {}

  size_t ReadAt(uint64_t offset, std::span<uint8_t> out) const override {
    hook_(offset, out.size());
    return file_->ReadAt(offset, out);
  }
  uint64_t Size() const override { return file_->Size(); }
  void WriteAt(uint64_t offset, std::span<const uint8_t> bytes) override { file_->WriteAt(offset, bytes); }
  void Truncate(uint64_t bytes) override { file_->Truncate(bytes); }
  void Preallocate(uint64_t bytes) override { file_->Preallocate(bytes); }
  void Sync() override { file_->Sync(); }
  const system::PageCache& cache() const override { return file_->cache(); }
  system::ByteLocks locks() const override { return file_->locks(); }
  system::Disk disk() const override { return file_->disk(); }
  bool DescriptorsWereScarce() const override { return file_->DescriptorsWereScarce(); }

 private:
  std::unique_ptr<File> file_;
  std::function<void(uint64_t, size_t)> hook_;
};

}  // namespace seekless::testing
