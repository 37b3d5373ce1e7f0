// A shard: a stamp, the pack's description, records, the shard's table, padding, and a closing stamp.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "format/hash.h"
#include "format/manifest.h"
#include "format/record.h"
#include "format/table.h"
#include "system/crew.h"
#include "system/file.h"

namespace seekless::format {

// Writes one shard from front to back, and keeps little of it in the page cache. Unless Finish returns, the file is
// incomplete and the caller removes it.
class ShardWriter {
 public:
  // Preallocates for `record_bytes` of records, which may be an estimate, or 0. `description` is the whole pack's.
  ShardWriter(system::FileSystem& fs, const Path& path, const Description& description, uint32_t number,
              uint64_t record_bytes);

  void Append(const Record& record);
  // The same for many, with the work spread over a crew.
  void Append(std::span<const Record> records, system::Crew& crew);
  // Appends the very bytes that `record` was parsed from, in whatever order they have its fields.
  void Copy(const Record& record, Bytes encoded);
  // Fills with zeros up to `offset`, so that a repair can drop a record and leave the others where the index has them.
  void SkipTo(uint64_t offset);
  // The cause is cut to kMaxCauseBytes.
  void AddHole(Hole hole);
  // Syncs the file, but not its folder.
  ShardSummary Finish();

  uint64_t offset() const { return written_ + pending_.size(); }
  const Table& table() const { return table_; }

 private:
  // Adjacent records, which one thread encodes.
  struct Group {
    std::span<const Record> records;
    uint64_t offset = 0;
    std::vector<uint8_t> encoded;
  };

  void AppendGroups(std::span<Group> groups, system::Crew& crew);
  void Flush();

  std::unique_ptr<system::File> file_;
  Digest lineage_;
  uint32_t number_;
  Table table_;
  Digester digester_;
  std::vector<uint8_t> pending_;
  uint64_t written_ = 0;
  std::vector<Group> groups_;  // kept for their memory
};

// The two ends of a shard are read separately, so that either can serve when the other is damaged. Both functions
// check every byte of their part, and throw CorruptDataError with the cause alone, or UnsupportedError.

struct ShardHead {
  Description description;
  uint32_t number = 0;
  uint64_t records_offset = 0;
};

struct ShardTail {
  Digest lineage;
  uint32_t number = 0;
  uint64_t table_offset = 0;  // where the records end
  Table table;
};

ShardHead ReadShardHead(const system::ReadableFile& file);

// `file_bytes` is where the shard ends. Ids and labels are checked against the format's limits, not a description.
ShardTail ReadShardTail(const system::ReadableFile& file, uint64_t file_bytes);

}  // namespace seekless::format
