// A plan's records, grouped into reads. Once made, a schedule is only read, so threads share it.
#pragma once

#include <cstdint>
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
  uint32_t deliveries = 0;  // of its records, which repeats may deliver more than once
  // With gaps, memory holds the records back to back. Without, it holds the whole range of the file.
  bool has_gaps = false;
  bool waits_long = false;  // as Plan::waits_long says of all its records
  // The range that is read for the machine's other ranks too. It is empty unless the reads are shared.
  uint64_t shared_begin = 0;
  uint64_t shared_end = 0;

  uint64_t MemoryBytes() const { return has_gaps ? system::AlignUp(record_bytes) : file_end - file_begin; }
};

// Chunks that follow each other on the disk, and make up one turn at it.
struct Turn {
  size_t first_chunk = 0;
  size_t end_chunk = 0;
  uint64_t bytes = 0;
};

struct Schedule {
  // Access explains `shared_gap_bytes`.
  Schedule(const format::Index& index, Plan plan, uint64_t epoch, uint64_t shared_gap_bytes = 0);

  struct Place {
    uint32_t chunk;
    uint32_t offset;  // in the chunk's memory
  };

  Plan plan;
  uint64_t epoch;
  std::vector<Place> places;  // aligned with Plan::reads
  std::vector<Chunk> chunks;
  std::vector<Turn> turns;
  uint64_t bytes = 0;
};

}  // namespace seekless::reader
