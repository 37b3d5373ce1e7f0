// Compares a pack with its sources, both ways.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/record.h"
#include "maintain/source_files.h"
#include "maintain/verify/shard_check.h"
#include "seekless/verify.h"

namespace seekless::maintain {

class SourceCheck {
 public:
  // `whole_pack` is false for a lone shard, which holds only some of the source's images.
  SourceCheck(const SourceFiles& source, bool whole_pack)
      : source_(source), whole_pack_(whole_pack), packed_(source.size()) {}

  void AddRecord(const format::Record& record);
  // Call after the shard's records.
  void AddShard(const ShardCheck& shard);
  // Does nothing for a hole that came with its shard.
  void AddHole(const format::Hole& hole);

  // Reads the source's files, and returns the differences by path.
  std::vector<Problem> Finish();

 private:
  // What the pack knows of one image of the source.
  struct Packed {
    std::optional<uint32_t> id;
    std::optional<uint32_t> shard;
    std::optional<format::Original> file;  // absent where the record is not intact
    bool rejected = false;
  };

  const SourceFiles& source_;
  bool whole_pack_;
  std::vector<Packed> packed_;  // aligned with the source's images
  std::vector<Problem> problems_;
  std::vector<uint8_t> scratch_;
  bool labelled_ = false;
};

}  // namespace seekless::maintain
