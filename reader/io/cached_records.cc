#include "reader/io/cached_records.h"

#include <cerrno>

#include "reader/io/retry.h"

namespace seekless::reader {
namespace {

// For smaller records, a system call each costs more than the copy that it saves.
constexpr uint64_t kMinMeanRecordBytes = 8 << 10;

}  // namespace

bool CachedRecords::Adopt(Schedule& schedule, Chunk& chunk) {
  // Of a chunk with gaps, only one record is known to be cached.
  if (chunk.has_gaps || chunk.record_bytes < kMinMeanRecordBytes * (chunk.end_read - chunk.first_read)) return false;
  try {
    const auto file = files_.Get(chunk.shard, system::Caching::kKeep);
    // Even a cached read may wait for a file server, and a decoding thread cannot be left behind if that never answers.
    std::optional<bool>& is_local = shard_is_local_[chunk.shard];
    if (!is_local) is_local = file->cache().IsLocal();
    if (!*is_local) return false;
    chunk.cached_file = file;
    chunk.stays_in_cache = true;
  } catch (const IoError&) {
    return false;  // the thread that copies the chunk will meet the error again, and retry or report it
  }
  schedule.counters.cached_bytes += chunk.record_bytes;
  return true;
}

format::Bytes CachedRecords::Fetch(Schedule& schedule, uint32_t read, std::vector<uint8_t>& buffer,
                                   std::chrono::nanoseconds& waited) const {
  Chunk& chunk = schedule.chunks[schedule.places[read].chunk];
  const format::Location at = index_.location(schedule.plan.reads[read]);
  if (buffer.size() < at.bytes) buffer.resize(at.bytes);
  const std::span<uint8_t> record(buffer.data(), at.bytes);
  for (int retry = 0;; ++retry) {
    try {
      waited += ReadOnce(chunk, at.offset, record, schedule.counters);
      return record;
    } catch (const IoError& error) {
      if (error.code() == ENODATA || !PauseForRetry(error, retry, schedule)) throw;
    }
  }
}

std::chrono::nanoseconds CachedRecords::ReadOnce(Chunk& chunk, uint64_t offset, std::span<uint8_t> out,
                                                 ReadCounters& counters) const {
  std::shared_ptr<const system::ReadableFile> file = chunk.cached_file.lock();
  if (!file) file = files_.Get(chunk.shard, system::Caching::kKeep);
  const auto start = std::chrono::steady_clock::now();
  if (file->ReadAt(offset, out) < out.size()) throw ShardCutShort();
  const auto elapsed = std::chrono::steady_clock::now() - start;
  if (!file->cache().WasMiss(elapsed)) return {};

  // The chunk has been evicted since it was adopted. One seek brings all of it back.
  if (!chunk.reloaded.exchange(true)) {
    file->cache().Prefetch(chunk.file_begin, chunk.file_end);
    counters.cached_bytes -= chunk.record_bytes;
    counters.buffered_bytes += chunk.record_bytes;
  }
  return elapsed;
}

}  // namespace seekless::reader
