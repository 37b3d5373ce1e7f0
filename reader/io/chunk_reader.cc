#include "reader/io/chunk_reader.h"

#include <algorithm>
#include <cstring>

#include "format/record.h"
#include "reader/io/retry.h"
#include "system/read_tally.h"

namespace seekless::reader {

using system::kAlignment;

namespace {

system::Caching CachingOf(const Load& load) {
  return load.route == Route::kUncached ? system::Caching::kBypass : system::Caching::kKeep;
}

// `bytes` are the shard's from `begin` on. The records' headers are enough to show a long stretch of wrong bytes.
bool HeadersAreIntact(const format::Index& index, std::span<const uint32_t> positions, uint64_t begin,
                      format::Bytes bytes) {
  return std::ranges::all_of(positions, [&](uint32_t position) {
    return format::PeekRecord(bytes.subspan(index.location(position).offset - begin), index.LineageAt(position))
        .has_value();
  });
}

}  // namespace

void ChunkReader::Read(Load& load) {
  for (int retry = 0;; ++retry) {
    try {
      return ReadWhole(load);
    } catch (const system::PersistentError& error) {
      std::memset(load.memory, 0, load.chunk->MemoryBytes());
      load.error = error;
      return;
    } catch (const IoError& error) {
      files_.Forget(load.chunk->shard, CachingOf(load));
      if (cancelled_ || !PauseForRetry(error, retry, *load.counters)) break;
    }
  }
  Salvage(load);
}

void ChunkReader::ReadWhole(Load& load) {
  const Chunk& chunk = *load.chunk;
  if (chunk.shared_end > 0 && load.route == Route::kCaching) {
    files_.Get(chunk.shard, system::Caching::kKeep)->cache().Prefetch(chunk.shared_begin, chunk.shared_end);
  }
  if (!chunk.has_gaps) return ReadRange(load, chunk.first_read, chunk.end_read, {load.memory, chunk.MemoryBytes()});
  const std::vector<uint32_t>& reads = load.schedule->plan.reads;
  const bool fills_page_cache = load.route != Route::kUncached && !style_.is_remote;
  const uint64_t max_gap_bytes = fills_page_cache ? kMaxCachedGapBytes : style_.max_gap_bytes;
  uint32_t first = chunk.first_read;
  for (uint32_t read = first + 1; read < chunk.end_read; ++read) {
    const format::Location previous = index_.location(reads[read - 1]);
    if (index_.location(reads[read]).offset - (previous.offset + previous.bytes) <= max_gap_bytes) continue;
    CopyRecords(load, first, read);
    first = read;
  }
  CopyRecords(load, first, chunk.end_read);
}

void ChunkReader::Salvage(Load& load) {
  const Chunk& chunk = *load.chunk;
  std::memset(load.memory, 0, chunk.MemoryBytes());
  for (uint32_t read = chunk.first_read; read < chunk.end_read && !cancelled_; ++read) {
    try {
      CopyRecords(load, read, read + 1);
    } catch (const IoError& error) {
      load.error = error;
      if (!system::IsMediaError(error)) return;  // any other error would strike the next record too
    }
  }
}

void ChunkReader::CopyRecords(Load& load, uint32_t first_read, uint32_t end_read) {
  const std::vector<uint32_t>& reads = load.schedule->plan.reads;
  const format::Location last = index_.location(reads[end_read - 1]);
  const uint64_t begin = system::AlignDown(index_.location(reads[first_read]).offset);
  const uint64_t bytes = system::AlignUp(last.offset + last.bytes) - begin;
  if (scratch_.size() < bytes) scratch_ = system::AlignedBuffer(load.chunk->file_end - load.chunk->file_begin);
  ReadRange(load, first_read, end_read, scratch_.span().first(bytes));
  for (uint32_t read = first_read; read < end_read; ++read) {
    const format::Location at = index_.location(reads[read]);
    std::memcpy(load.memory + load.schedule->places[read].offset, scratch_.data() + (at.offset - begin), at.bytes);
  }
}

void ChunkReader::ReadRange(Load& load, uint32_t first_read, uint32_t end_read, std::span<uint8_t> out) {
  const auto positions = std::span(load.schedule->plan.reads).subspan(first_read, end_read - first_read);
  const uint64_t begin = system::AlignDown(index_.location(positions.front()).offset);
  const uint32_t shard = load.chunk->shard;
  const auto file = files_.Get(shard, CachingOf(load));
  size_t known = last_block_place_ == std::pair(shard, begin) ? kAlignment : 0;
  std::copy_n(last_block_.begin(), known, out.begin());
  system::ReadTally& tally = system::ReadTally::OfThisThread() = {};
  size_t got = known + file->ReadAt(begin + known, out.subspan(known));
  // A crash may have zeroed the cache folder. The decoding threads would then fetch one record at a time.
  if (tally.cache_dir_bytes > 0 && !HeadersAreIntact(index_, positions, begin, out) &&
      file->Distrust(begin, out.size())) {
    known = 0;
    tally = {.retries = tally.retries + 1};
    got = file->ReadAt(begin, out);
  }

  ReadCounters& counters = *load.counters;
  counters.Add(tally);
  (load.route == Route::kResident ? counters.cached_bytes
   : file->cache().IsBypassed()   ? counters.direct_bytes
                                : counters.buffered_bytes) += got - known - tally.network_bytes - tally.cache_dir_bytes;
  if (got < out.size()) {
    // The records before the cut are good, and their checksums will say so.
    std::fill(out.begin() + got, out.end(), 0);
    load.error = ShardCutShort();
    return;
  }
  last_block_place_ = {shard, begin + out.size() - kAlignment};
  std::copy_n(out.end() - kAlignment, kAlignment, last_block_.begin());
}

}  // namespace seekless::reader
