// A plan's records, grouped into reads.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "format/index.h"
#include "reader/plan/plan.h"
#include "system/aligned_buffer.h"

namespace seekless::reader {

// A gap up to this long is read, since a hard disk passes over it faster than it seeks.
inline constexpr uint64_t kMaxGapBytes = 1 << 20;
// Through the page cache, a gap would take up memory, so only those this short are read.
inline constexpr uint64_t kMaxCachedGapBytes = 2 * system::kAlignment;

// Nearby records of one shard, which are read and freed together.
struct Chunk {
  uint32_t shard = 0;
  uint32_t first_read = 0;  // the range in Plan::reads
  uint32_t end_read = 0;
  uint64_t file_begin = 0;  // aligned outwards
  uint64_t file_end = 0;
  uint64_t record_bytes = 0;
  // With gaps, memory holds the records back to back. Without, it holds the whole range of the file.
  bool has_gaps = false;

  uint8_t* memory = nullptr;
  system::AlignedBuffer overflow;  // owns `memory` where the ring had no room
  std::optional<IoError> error;    // records that could not be read are zero
  std::atomic<bool> ready = false;
  std::atomic<uint32_t> deliveries_left = 0;

  // For CachedRecords. `memory` then only keeps the records' place in the window, and is not touched.
  bool stays_in_cache = false;
  std::weak_ptr<const system::ReadableFile> cached_file;
  std::atomic<bool> reloaded = false;

  uint64_t MemoryBytes() const { return has_gaps ? system::AlignUp(record_bytes) : file_end - file_begin; }
};

// Chunks that follow each other on the disk, and make up one turn at it.
struct Turn {
  size_t first_chunk = 0;
  size_t end_chunk = 0;
  uint64_t bytes = 0;
};

struct ReadCounters {
  std::atomic<uint64_t> direct_bytes = 0;
  std::atomic<uint64_t> buffered_bytes = 0;
  std::atomic<uint64_t> cached_bytes = 0;
  std::atomic<uint64_t> retries = 0;
};

struct Schedule {
  Schedule(const format::Index& index, Plan plan, uint64_t epoch);

  struct Place {
    uint32_t chunk;
    uint32_t offset;  // in the chunk's memory
  };

  const Plan plan;
  const uint64_t epoch;
  std::vector<Place> places;  // aligned with Plan::reads
  std::deque<Chunk> chunks;
  std::vector<Turn> turns;
  uint64_t bytes = 0;
  ReadCounters counters;
  // A read has failed for good, and not for damage. The epoch will end there, so further retries only delay the error.
  std::atomic<bool> will_fail = false;
};

}  // namespace seekless::reader
