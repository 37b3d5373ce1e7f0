// What the read-ahead and the reading threads pass to each other.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "reader/io/schedule.h"
#include "system/read_tally.h"

namespace seekless::reader {

// Thrown at those who wait for a record, or for a server, when reading is cancelled.
struct Cancelled {};

enum class Route {
  kUncached,  // past the volume's cache
  kCaching,   // from the medium, through the cache
  kResident,  // from the cache
  kAdopted,   // left in the cache, for CachedRecords
};

// Of one epoch. Any thread may count.
struct ReadCounters {
  std::atomic<uint64_t> direct_bytes = 0;
  std::atomic<uint64_t> buffered_bytes = 0;
  std::atomic<uint64_t> cached_bytes = 0;
  std::atomic<uint64_t> network_bytes = 0;
  std::atomic<uint64_t> cache_dir_bytes = 0;
  std::atomic<uint64_t> unwanted_bytes = 0;  // from a server that ignores ranges
  std::atomic<uint64_t> retries = 0;
  std::atomic<uint64_t> fatal_errors = 0;  // reads that failed for good, and not for damage. The epoch ends at one.

  void Add(const system::ReadTally& tally) {
    network_bytes += tally.network_bytes;
    cache_dir_bytes += tally.cache_dir_bytes;
    unwanted_bytes += tally.unwanted_bytes;
    retries += tally.retries;
  }
};

// The reading of one chunk. It is moved to the thread that reads, and back, so one thread has it at a time. The
// pointers are valid until it is handed back.
struct Load {
  const Schedule* schedule = nullptr;
  const Chunk* chunk = nullptr;
  ReadCounters* counters = nullptr;
  uint8_t* memory = nullptr;  // for an adopted chunk, it only keeps the records' place in the window, untouched
  Route route = Route::kUncached;
  std::optional<IoError> error;                           // records that could not be read are zero
  std::weak_ptr<const system::ReadableFile> cached_file;  // of an adopted chunk
};

}  // namespace seekless::reader
