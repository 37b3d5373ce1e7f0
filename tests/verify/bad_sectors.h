// A file system on which one range of one file cannot be read.
#pragma once

#include <cerrno>
#include <memory>
#include <utility>

#include "format/file.h"
#include "format/verify/scan_file.h"

namespace seekless::testing {

class BadSectors final : public format::FileSystem {
 public:
  BadSectors(format::Path file, format::ByteRange range, int code = EIO)
      : path_(std::move(file)), range_(range), code_(code) {}

  std::unique_ptr<format::File> Open(const format::Path& path, format::Access access) override {
    std::unique_ptr<format::File> file = Default().Open(path, access);
    return path == path_ ? std::make_unique<BadFile>(*this, std::move(file)) : std::move(file);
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
  class BadFile final : public format::File {
   public:
    BadFile(const BadSectors& disk, std::unique_ptr<format::File> file) : disk_(disk), file_(std::move(file)) {}

    size_t ReadAt(uint64_t offset, std::span<uint8_t> out) const override {
      if (offset < disk_.range_.end && disk_.range_.begin < offset + out.size())
        format::ThrowIoError("read", disk_.path_, disk_.code_);
      return file_->ReadAt(offset, out);
    }
    uint64_t Size() const override { return file_->Size(); }
    void WriteAt(uint64_t offset, std::span<const uint8_t> bytes) override { file_->WriteAt(offset, bytes); }
    void Truncate(uint64_t bytes) override { file_->Truncate(bytes); }
    void Preallocate(uint64_t bytes) override { file_->Preallocate(bytes); }
    void Sync() override { file_->Sync(); }
    int descriptor() const override { return file_->descriptor(); }

   private:
    const BadSectors& disk_;
    std::unique_ptr<format::File> file_;
  };

  format::Path path_;
  format::ByteRange range_;
  int code_;
};

}  // namespace seekless::testing
