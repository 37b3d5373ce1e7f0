// Turns finished shards into a pack.
#pragma once

#include <cstdint>
#include <vector>

#include "format/manifest.h"
#include "format/table.h"
#include "system/file.h"

namespace seekless::format {

// Collects the shards' tables, compressed, and writes the index and the manifest, which follow from the shards alone.
class PackCommit {
 public:
  // So few cost nothing to open, and every release can read the pack.
  static constexpr size_t kMostListedHoles = 1000;

  // With more holes than `most_listed_holes`, the index lists them in place of the manifest.
  explicit PackCommit(Description description, size_t most_listed_holes = kMostListedHoles);

  // Call once for each shard, in order. Throws CorruptDataError for an id that is out of range or seen twice.
  void AddShard(const ShardSummary& summary, const Table& table);

  // Writes the index and then the manifest, each atomically and durably. An index of another name stays. Throws
  // CorruptDataError, before writing, unless every shard was added and every id is a record or a hole.
  Manifest Write(system::FileSystem& fs, const Path& pack) const;

 private:
  void Claim(uint32_t id, int32_t label);

  Manifest manifest_;
  size_t most_listed_holes_;
  uint32_t hole_count_ = 0;
  std::vector<bool> seen_;
  std::vector<uint8_t> location_blocks_;
  std::vector<uint8_t> detail_blocks_;
  std::vector<uint8_t> hole_blocks_;
};

}  // namespace seekless::format
