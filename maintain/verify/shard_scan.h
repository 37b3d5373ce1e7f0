// Finds what is intact in a shard file, without relying on any table.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "format/shard.h"
#include "maintain/verify/scan_file.h"

namespace seekless::maintain {

struct ShardScan {
  uint64_t bytes = 0;
  format::Digest digest;
  std::vector<ByteRange> unreadable;

  std::optional<format::ShardHead> head;
  std::string head_damage;  // the cause, where there is no head
  std::optional<format::ShardTail> tail;
  std::string tail_damage;
  uint64_t tail_end = 0;  // less than `bytes` where something follows the shard

  format::Table found;          // the intact records of the lineage; no holes
  std::vector<ByteRange> gaps;  // between them, each from its first byte that is not zero
};

// The record is valid during the call.
using RecordVisitor = std::function<void(const format::Record& record)>;

// Reads all of `file`. Without `lineage`, it looks for records of the lineage that the file itself states.
ShardScan ScanShard(ScanFile& file, std::optional<format::Digest> lineage, const RecordVisitor& visit = {});

}  // namespace seekless::maintain
