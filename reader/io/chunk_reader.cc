#include "reader/io/chunk_reader.h"

#include <algorithm>
#include <cstring>

#include "reader/io/retry.h"

namespace seekless::reader {

using system::kAlignment;

void ChunkReader::Read(Schedule& schedule, Chunk& chunk, Route route) {
  const Request request{schedule, chunk, route};
  for (int retry = 0;; ++retry) {
    try {
      return ReadWhole(request);
    } catch (const IoError& error) {
      files_.Forget(chunk.shard, request.caching());
      if (cancelled_ || !PauseForRetry(error, retry, schedule)) break;
    }
  }
  Salvage(request);
}

void ChunkReader::ReadWhole(const Request& request) {
  const Chunk& chunk = request.chunk;
  if (!chunk.has_gaps) return ReadRange(request, chunk.file_begin, {chunk.memory, chunk.MemoryBytes()});
  const std::vector<uint32_t>& reads = request.schedule.plan.reads;
  const uint64_t max_gap_bytes = request.route == Route::kUncached ? max_gap_bytes_ : kMaxCachedGapBytes;
  uint32_t first = chunk.first_read;
  for (uint32_t read = first + 1; read < chunk.end_read; ++read) {
    const format::Location previous = index_.location(reads[read - 1]);
    if (index_.location(reads[read]).offset - (previous.offset + previous.bytes) <= max_gap_bytes) continue;
    CopyRecords(request, first, read);
    first = read;
  }
  CopyRecords(request, first, chunk.end_read);
}

void ChunkReader::Salvage(const Request& request) {
  Chunk& chunk = request.chunk;
  std::memset(chunk.memory, 0, chunk.MemoryBytes());
  for (uint32_t read = chunk.first_read; read < chunk.end_read && !cancelled_; ++read) {
    try {
      CopyRecords(request, read, read + 1);
    } catch (const IoError& error) {
      chunk.error = error;
      if (!system::IsMediaError(error)) return;  // any other error would strike the next record too
    }
  }
}

void ChunkReader::CopyRecords(const Request& request, uint32_t first_read, uint32_t end_read) {
  const std::vector<uint32_t>& reads = request.schedule.plan.reads;
  const format::Location last = index_.location(reads[end_read - 1]);
  const uint64_t begin = system::AlignDown(index_.location(reads[first_read]).offset);
  const uint64_t bytes = system::AlignUp(last.offset + last.bytes) - begin;
  if (scratch_.size() < bytes) scratch_ = system::AlignedBuffer(request.chunk.file_end - request.chunk.file_begin);
  ReadRange(request, begin, scratch_.span().first(bytes));
  for (uint32_t read = first_read; read < end_read; ++read) {
    const format::Location at = index_.location(reads[read]);
    std::memcpy(request.chunk.memory + request.schedule.places[read].offset, scratch_.data() + (at.offset - begin),
                at.bytes);
  }
}

void ChunkReader::ReadRange(const Request& request, uint64_t begin, std::span<uint8_t> out) {
  const uint32_t shard = request.chunk.shard;
  const auto file = files_.Get(shard, request.caching());
  const size_t known = last_block_place_ == std::pair(shard, begin) ? kAlignment : 0;
  std::copy_n(last_block_.begin(), known, out.begin());
  const size_t got = known + file->ReadAt(begin + known, out.subspan(known));

  ReadCounters& counters = request.schedule.counters;
  (request.route == Route::kResident ? counters.cached_bytes
   : file->cache().IsBypassed()      ? counters.direct_bytes
                                     : counters.buffered_bytes) += got - known;
  if (got < out.size()) {
    // The records before the cut are good, and their checksums will say so.
    std::fill(out.begin() + got, out.end(), 0);
    request.chunk.error = ShardCutShort();
    return;
  }
  last_block_place_ = {shard, begin + out.size() - kAlignment};
  std::copy_n(out.end() - kAlignment, kAlignment, last_block_.begin());
}

}  // namespace seekless::reader
