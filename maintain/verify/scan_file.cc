#include "maintain/verify/scan_file.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "system/threads.h"

namespace seekless::maintain {

ScanFile::ScanFile(const system::Volume& volume, std::string_view name, std::function<void(uint64_t)> on_read)
    : file_(volume.Open(name, system::Caching::kBypass)), size_(file_->Size()), on_read_(std::move(on_read)) {
  if (size_ == 0) return;
  next_ = system::AlignedBuffer(std::min<uint64_t>(system::AlignUp(size_), kChunkBytes));
  if (size_ > kChunkBytes) current_ = system::AlignedBuffer(kChunkBytes);
  Advance();
}

ScanFile::~ScanFile() {
  if (reading_next_.valid()) reading_next_.wait();
}

format::Bytes ScanFile::View(uint64_t offset, uint64_t bytes) {
  if (offset >= size_) return {};
  const uint64_t end = offset + std::min(bytes, size_ - offset);
  while (offset >= chunk_.end) Advance();
  if (offset >= chunk_.begin) {
    if (end <= chunk_.end) return {current_.data() + (offset - chunk_.begin), end - offset};
    joined_.clear();
    joined_offset_ = offset;
  }
  joined_.reserve(end - joined_offset_);
  for (uint64_t have = joined_offset_ + joined_.size(); have < end; have = joined_offset_ + joined_.size()) {
    if (have == chunk_.end) Advance();
    format::PutBytes(joined_, {current_.data() + (have - chunk_.begin), std::min(end, chunk_.end) - have});
  }
  return format::Bytes(joined_).subspan(offset - joined_offset_, end - offset);
}

format::Digest ScanFile::Finish() {
  while (chunk_.end < size_) Advance();
  return digester_.Finish();
}

size_t ScanFile::ReadAt(uint64_t offset, std::span<uint8_t> out) const {
  if (offset >= size_ || out.empty()) return 0;
  const size_t bytes = std::min<uint64_t>(out.size(), size_ - offset);
  if (offset >= chunk_.begin && offset + bytes <= chunk_.end) {
    std::copy_n(current_.data() + (offset - chunk_.begin), bytes, out.data());
    return bytes;
  }
  const uint64_t begin = system::AlignDown(offset);
  const size_t aligned_bytes = system::AlignUp(offset + bytes) - begin;
  const system::AlignedBuffer sectors(aligned_bytes);
  std::vector<ByteRange> reported_by_the_scan;
  ReadAroundErrors(begin, sectors.span().first(aligned_bytes), reported_by_the_scan);
  std::copy_n(sectors.data() + (offset - begin), bytes, out.data());
  return bytes;
}

void ScanFile::Advance() {
  const std::vector<ByteRange> failed = reading_next_.valid() ? reading_next_.get() : ReadChunk(chunk_.end, next_);
  std::swap(current_, next_);
  chunk_ = {chunk_.end, std::min<uint64_t>(chunk_.end + kChunkBytes, size_)};
  if (chunk_.end < size_) {
    reading_next_ =
        system::StartTask({"seekless-scan"}, [this, offset = chunk_.end] { return ReadChunk(offset, next_); });
  }
  for (const ByteRange& range : failed) {
    if (unreadable_.empty() || unreadable_.back().end != range.begin) unreadable_.push_back(range);
    unreadable_.back().end = std::min(range.end, size_);
  }
  digester_.Update({current_.data(), chunk_.end - chunk_.begin});
  if (on_read_) on_read_(chunk_.end - chunk_.begin);
}

std::vector<ByteRange> ScanFile::ReadChunk(uint64_t offset, const system::AlignedBuffer& buffer) const {
  std::vector<ByteRange> unreadable;
  ReadAroundErrors(offset, buffer.span().first(std::min<uint64_t>(system::AlignUp(size_ - offset), kChunkBytes)),
                   unreadable);
  return unreadable;
}

void ScanFile::ReadAroundErrors(uint64_t offset, std::span<uint8_t> out, std::vector<ByteRange>& unreadable) const {
  // A failing read can take seconds, so narrow down in few steps.
  constexpr size_t kPieces = 64;
  size_t bytes_read = 0;
  try {
    bytes_read = file_->ReadAt(offset, out);
  } catch (const IoError& error) {
    if (!system::IsMediaError(error)) throw;
    if (out.size() > system::kAlignment) {
      const size_t piece = system::AlignUp(out.size() / kPieces);
      for (size_t at = 0; at < out.size(); at += piece) {
        ReadAroundErrors(offset + at, out.subspan(at, std::min(piece, out.size() - at)), unreadable);
      }
      return;
    }
    unreadable.push_back({offset, offset + out.size()});
  }
  std::fill(out.begin() + bytes_read, out.end(), 0);
}

}  // namespace seekless::maintain
