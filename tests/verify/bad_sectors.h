// A file system on which one range of one file cannot be read.
#pragma once

#include <cerrno>
#include <memory>
#include <utility>

#include "maintain/verify/scan_file.h"
#include "system/file.h"
#include "tests/support/hooked_file.h"

namespace seekless::testing {

class BadSectors final : public system::FileSystem {
 public:
  BadSectors(Path file, maintain::ByteRange range, int code = EIO)
      : path_(std::move(file)), range_(range), code_(code) {}

  std::unique_ptr<system::File> Open(const Path& path, system::Access access) override {
    std::unique_ptr<system::File> file = Default().Open(path, access);
    return path == path_ ? WithBadSectors(std::move(file)) : std::move(file);
  }
  // A file that replaces the bad one lies elsewhere on the disk.
  void Rename(const Path& from, const Path& to) override {
    Default().Rename(from, to);
    if (to == path_) path_.clear();
  }
  void Remove(const Path& path) override { Default().Remove(path); }
  void CreateDirectory(const Path& path) override { Default().CreateDirectory(path); }
  void SyncDirectory(const Path& path) override { Default().SyncDirectory(path); }

 private:
  std::unique_ptr<system::File> WithBadSectors(std::unique_ptr<system::File> file) const {
    return std::make_unique<HookedFile>(std::move(file), [this](uint64_t offset, size_t bytes) {
      if (offset < range_.end && range_.begin < offset + bytes) system::ThrowIoError("read", path_, code_);
    });
  }

  Path path_;
  maintain::ByteRange range_;
  int code_;
};

}  // namespace seekless::testing
