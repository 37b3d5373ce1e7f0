// Packs of any records, with valid checksums.
#pragma once

#include <string>
#include <vector>

#include "format/commit.h"
#include "format/shard.h"

namespace seekless::testing {

// Numbers the records in order, and writes them as one shard.
inline void WriteForgedPack(const Path& pack, std::vector<format::Record> records,
                            std::vector<std::string> classes = {}) {
  system::FileSystem& fs = system::FileSystem::Default();
  fs.CreateDirectory(pack);
  const format::Description description = {format::DigestOf({}), 1, static_cast<uint32_t>(records.size()),
                                           std::move(classes)};
  format::ShardWriter writer(fs, pack / format::ShardName(0), description, 0, 0);
  for (uint32_t id = 0; id < records.size(); ++id) {
    records[id].id = id;
    records[id].file_bytes = records[id].data.size();
    writer.Append(records[id]);
  }
  format::PackCommit commit(description);
  const format::ShardSummary summary = writer.Finish();
  commit.AddShard(summary, writer.table());
  commit.Write(fs, pack);
}

}  // namespace seekless::testing
