#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

#include "reader/io/schedule.h"
#include "reader/io/shard_files.h"
#include "system/aligned_buffer.h"

namespace seekless::reader {

enum class Route {
  kUncached,  // past the store's cache
  kCaching,   // from the medium, through the cache
  kResident,  // from the cache
};

// Fills chunks. Use one for each thread.
class ChunkReader {
 public:
  // Gaps longer than `max_gap_bytes` are not read.
  ChunkReader(const format::Index& index, ShardFiles& files, uint64_t max_gap_bytes, const std::atomic<bool>& cancelled)
      : index_(index), files_(files), max_gap_bytes_(max_gap_bytes), cancelled_(cancelled) {}

  // Retries a failed read a few times. If it keeps failing, saves each record that can be read, and sets chunk.error.
  void Read(Schedule& schedule, Chunk& chunk, Route route);

 private:
  struct Request {
    Schedule& schedule;
    Chunk& chunk;
    Route route;

    system::Caching caching() const {
      return route == Route::kUncached ? system::Caching::kBypass : system::Caching::kKeep;
    }
  };

  void ReadWhole(const Request& request);
  void Salvage(const Request& request);
  void CopyRecords(const Request& request, uint32_t first_read, uint32_t end_read);
  void ReadRange(const Request& request, uint64_t begin, std::span<uint8_t> out);

  const format::Index& index_;
  ShardFiles& files_;
  uint64_t max_gap_bytes_;
  const std::atomic<bool>& cancelled_;
  system::AlignedBuffer scratch_;
  // Neighbouring chunks share a block. Reading it again would cost a hard disk a rotation.
  std::optional<std::pair<uint32_t, uint64_t>> last_block_place_;  // shard and offset
  std::array<uint8_t, system::kAlignment> last_block_{};
};

}  // namespace seekless::reader
