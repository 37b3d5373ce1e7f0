#include "reader/io/cached_records.h"

#include <cerrno>

#include "reader/io/retry.h"

namespace seekless::reader {
namespace {

// For smaller records, a system call each costs more than the copy that it saves.
constexpr uint64_t kMinMeanRecordBytes = 8 << 10;

}  // namespace

bool CachedRecords::Adopt(Load& load) {
  const Chunk& chunk = *load.chunk;
  // Of a chunk with gaps, only one record is known to be cached.
  if (chunk.has_gaps || chunk.record_bytes < kMinMeanRecordBytes * (chunk.end_read - chunk.first_read)) return false;
  try {
    const auto file = files_.Get(chunk.shard, system::Caching::kKeep);
    // Even a cached read may wait for a file server, and a decoding thread cannot be left behind if that never answers.
    std::optional<bool>& is_local = shard_is_local_[chunk.shard];
    if (!is_local) is_local = file->cache().IsLocal();
    if (!*is_local) return false;
    load.cached_file = file;
    load.route = Route::kAdopted;
  } catch (const IoError&) {
    return false;  // the thread that copies the chunk will meet the error again, and retry or report it
  }
  load.counters->cached_bytes += chunk.record_bytes;
  return true;
}

void CachedRecords::Fetch(const Load& load, std::atomic<bool>& reloaded, uint32_t read, uint64_t offset,
                          std::span<uint8_t> out, std::chrono::nanoseconds& waited) const {
  const format::Location at = index_.location(load.schedule->plan.reads[read]);
  for (int retry = 0;; ++retry) {
    try {
      waited += ReadOnce(load, reloaded, at.offset + offset, out);
      return;
    } catch (const IoError& error) {
      if (error.code() == ENODATA || !PauseForRetry(error, retry, *load.counters)) throw;
    }
  }
}

std::chrono::nanoseconds CachedRecords::ReadOnce(const Load& load, std::atomic<bool>& reloaded, uint64_t offset,
                                                 std::span<uint8_t> out) const {
  const Chunk& chunk = *load.chunk;
  std::shared_ptr<const system::ReadableFile> file = load.cached_file.lock();
  if (!file) file = files_.Get(chunk.shard, system::Caching::kKeep);
  const auto start = std::chrono::steady_clock::now();
  if (file->ReadAt(offset, out) < out.size()) throw ShardCutShort();
  const auto elapsed = std::chrono::steady_clock::now() - start;
  if (!file->cache().WasMiss(elapsed)) return {};

  // The chunk has been evicted since it was adopted. One seek brings all of it back.
  if (!reloaded.exchange(true)) {
    file->cache().Prefetch(chunk.file_begin, chunk.file_end);
    load.counters->cached_bytes -= chunk.record_bytes;
    load.counters->buffered_bytes += chunk.record_bytes;
  }
  return elapsed;
}

}  // namespace seekless::reader
