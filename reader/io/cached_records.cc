#include "reader/io/cached_records.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "reader/io/device.h"
#include "reader/io/retry.h"

namespace seekless::reader {
namespace {

// For smaller records, a system call each costs more than the copy that it saves.
constexpr uint64_t kMinMeanRecordBytes = 8 << 10;

// Whether this thread has read from a disk since it last asked.
bool HasUsedDisk() {
  thread_local long blocks_before = 0;
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return std::exchange(blocks_before, usage.ru_inblock) != usage.ru_inblock;
}

void ReloadIntoCache(const system::File& file, uint64_t begin, uint64_t end) {
  constexpr uint64_t kStepBytes = 128 << 10;  // the kernel cuts longer advice down to the disk's read-ahead
  for (; begin < end; begin += kStepBytes) {
    posix_fadvise(file.descriptor(), static_cast<off_t>(begin), static_cast<off_t>(std::min(kStepBytes, end - begin)),
                  POSIX_FADV_WILLNEED);
  }
}

}  // namespace

bool CachedRecords::Adopt(Schedule& schedule, Chunk& chunk) {
  // Of a chunk with gaps, only one record is known to be cached.
  if (chunk.has_gaps || chunk.record_bytes < kMinMeanRecordBytes * (chunk.end_read - chunk.first_read)) return false;
  try {
    const std::shared_ptr<const system::File> file = files_.Get(chunk.shard, true);
    // Even a cached read may wait for a file server, and a decoding thread cannot be left behind if that never answers.
    std::optional<bool>& is_local = shard_is_local_[chunk.shard];
    if (!is_local) is_local = DeviceOf(*file).local;
    if (!*is_local) return false;
    chunk.cached_file = file;
    chunk.stays_in_cache = true;
  } catch (const IoError&) {
    return false;  // the copy will meet it again, and retry or report it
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
  std::shared_ptr<const system::File> file = chunk.cached_file.lock();
  if (!file) file = files_.Get(chunk.shard, true);
  const auto start = std::chrono::steady_clock::now();
  if (file->ReadAt(offset, out) < out.size()) throw ShardCutShort();
  const auto elapsed = std::chrono::steady_clock::now() - start;
  if (elapsed < kSeekThreshold || !HasUsedDisk()) return {};

  // The kernel has evicted the chunk since it was adopted. One seek brings all of it back.
  if (!chunk.reloaded.exchange(true)) {
    ReloadIntoCache(*file, chunk.file_begin, chunk.file_end);
    counters.cached_bytes -= chunk.record_bytes;
    counters.buffered_bytes += chunk.record_bytes;
  }
  return elapsed;
}

}  // namespace seekless::reader
