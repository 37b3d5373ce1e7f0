// A file system on which one range of one file cannot be read.
#pragma once

#include <cerrno>
#include <memory>
#include <utility>

#include "format/file.h"
#include "format/verify/scan_file.h"
#include "tests/support/hooked_file.h"

namespace seekless::testing {

class BadSectors final : public format::FileSystem {
 public:
  BadSectors(format::Path file, format::ByteRange range, int code = EIO)
      : path_(std::move(file)), range_(range), code_(code) {}

  std::unique_ptr<format::File> Open(const format::Path& path, format::Access access) override {
    std::unique_ptr<format::File> file = Default().Open(path, access);
    return path == path_ ? WithBadSectors(std::move(file)) : std::move(file);
  }
  // A file that replaces the bad one lies elsewhere on the disk.
  void Rename(const format::Path& from, const format::Path& to) override {
    Default().Rename(from, to);
    if (to == path_) path_.clear();
  }
  void Remove(const format::Path& path) override { Default().Remove(path); }
  void CreateDirectory(const format::Path& path) override { Default().CreateDirectory(path); }
  void SyncDirectory(const format::Path& path) override { Default().SyncDirectory(path); }

 private:
  std::unique_ptr<format::File> WithBadSectors(std::unique_ptr<format::File> file) const {
    return std::make_unique<HookedFile>(std::move(file), [this](uint64_t offset, size_t bytes) {
      if (offset < range_.end && range_.begin < offset + bytes) format::ThrowIoError("read", path_, code_);
    });
  }

  format::Path path_;
  format::ByteRange range_;
  int code_;
};

}  // namespace seekless::testing
