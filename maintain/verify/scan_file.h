// Reads a file once from front to back, at the speed of the disk, even where the disk is failing.
#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <string_view>
#include <vector>

#include "format/bytes.h"
#include "format/hash.h"
#include "system/aligned_buffer.h"
#include "system/file.h"

namespace seekless::maintain {

struct ByteRange {
  uint64_t begin = 0;
  uint64_t end = 0;
};

// Reads past the cache, one chunk ahead of the caller. Sectors that the disk cannot read come back as zeros.
// Use it from one thread. As a ReadableFile it gives the parsers a shard's two ends without a seek.
class ScanFile final : public system::ReadableFile {
 public:
  static constexpr size_t kChunkBytes = 8 << 20;

  // `on_read` gets the length of each chunk.
  ScanFile(const system::Volume& volume, std::string_view name, std::function<void(uint64_t)> on_read = {});
  ~ScanFile() override;

  // The bytes in a range, cut at the end of the file and valid until the next call. `offset` never goes back.
  format::Bytes View(uint64_t offset, uint64_t bytes);
  // Reads what remains, and returns the digest of the whole file.
  format::Digest Finish();
  // So far, in order.
  const std::vector<ByteRange>& unreadable() const { return unreadable_; }

  // Any range. One outside the current chunk is read again.
  size_t ReadAt(uint64_t offset, std::span<uint8_t> out) const override;
  uint64_t Size() const override { return size_; }

 private:
  void Advance();
  std::vector<ByteRange> ReadChunk(uint64_t offset, const system::AlignedBuffer& buffer) const;
  void ReadAroundErrors(uint64_t offset, std::span<uint8_t> out, std::vector<ByteRange>& unreadable) const;

  std::unique_ptr<system::ReadableFile> file_;
  uint64_t size_;
  std::function<void(uint64_t)> on_read_;
  format::Digester digester_;
  std::vector<ByteRange> unreadable_;

  ByteRange chunk_;  // what current_ holds
  system::AlignedBuffer current_;
  system::AlignedBuffer next_;
  std::future<std::vector<ByteRange>> reading_next_;
  std::vector<uint8_t> joined_;  // a view that crosses chunks
  uint64_t joined_offset_ = 0;
};

}  // namespace seekless::maintain
