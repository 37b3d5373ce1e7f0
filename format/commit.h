// Turns finished shards into a pack.
#pragma once

#include <cstdint>
#include <vector>

#include "format/file.h"
#include "format/manifest.h"
#include "format/table.h"

namespace seekless::format {

// Collects the shards' tables, compressed, and writes the index and the manifest, which follow from the shards alone.
class PackCommit {
 public:
  explicit PackCommit(Description description);

  // Call once for each shard, in order. Throws CorruptDataError for an id that is out of range or seen twice.
  void AddShard(const ShardSummary& summary, const Table& table);

  // Writes the index and then the manifest, each atomically and durably. An index of another name stays. Throws
  // CorruptDataError, before writing, unless every shard was added and every id is a record or a hole.
  Manifest Write(FileSystem& fs, const Path& pack) const;

 private:
  void Claim(uint32_t id, int32_t label);

  Manifest manifest_;
  std::vector<bool> seen_;
  std::vector<uint8_t> location_blocks_;
  std::vector<uint8_t> detail_blocks_;
};

}  // namespace seekless::format
