// Records that a local cache holds are not copied into the window. Each decoding thread fetches its own, just before
// it needs them. So they are in memory only once, and are checked while still in the core's cache.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "format/bytes.h"
#include "reader/io/load.h"
#include "reader/io/shard_files.h"

namespace seekless::reader {

class CachedRecords {
 public:
  CachedRecords(const format::Index& index, ShardFiles& files)
      : index_(index), files_(files), shard_is_local_(index.manifest().shards.size()) {}

  // Takes charge of a chunk that the volume's cache holds, unless copying it whole is better. Call it from one thread.
  bool Adopt(Load& load);

  // Reads a record of an adopted chunk from `offset` on, unchecked, and adds any wait for the disk to `waited`.
  // `reloaded` notes that the chunk was evicted and brought back, which is done once. Thread-safe. Throws IoError.
  void Fetch(const Load& load, std::atomic<bool>& reloaded, uint32_t read, uint64_t offset, std::span<uint8_t> out,
             std::chrono::nanoseconds& waited) const;

 private:
  // Returns how long it waited for the disk.
  std::chrono::nanoseconds ReadOnce(const Load& load, std::atomic<bool>& reloaded, uint64_t offset,
                                    std::span<uint8_t> out) const;

  const format::Index& index_;
  ShardFiles& files_;
  std::vector<std::optional<bool>> shard_is_local_;
};

}  // namespace seekless::reader
