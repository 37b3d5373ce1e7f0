// Turns finished shards into a pack.
#pragma once

#include <cstdint>
#include <vector>

#include "format/index.h"
#include "format/manifest.h"
#include "format/table.h"
#include "system/file.h"

namespace seekless::format {

// Collects the shards' tables, compressed, and writes the index and the manifest, which follow from the shards alone.
class PackCommit {
 public:
  explicit PackCommit(Description description);

  // Adds all the shards of the pack that an append grows, by copying the blocks of its index. Call it first, and only
  // for a pack whose manifest does not list its holes.
  void AddShardsOf(const Index& pack);
  // Call once for each shard, in order. Throws CorruptDataError for an id that is out of range or seen twice.
  void AddShard(const ShardSummary& summary, const Table& table);

  // Writes the index and then the manifest, each atomically and durably. An index of another name stays. Throws
  // CorruptDataError, before writing, unless every shard was added and every id is a record or a hole.
  Manifest Write(system::FileSystem& fs, const Path& pack) const;

 private:
  void Claim(uint32_t id, int32_t label);

  Manifest manifest_;
  std::vector<bool> seen_;
  std::vector<uint8_t> location_blocks_;
  std::vector<uint8_t> detail_blocks_;
  std::vector<uint8_t> hole_blocks_;
};

}  // namespace seekless::format
