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
  SourceCheck(const SourceFiles& source, const format::Description& description, bool whole_pack)
      : source_(source), fields_(description.fields), whole_pack_(whole_pack), packed_(source.size()) {}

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
    std::vector<uint8_t> value_sources;
    bool rejected = false;
  };

  void Report(size_t number, std::string cause);
  void CompareFieldFiles();

  const SourceFiles& source_;
  std::vector<Field> fields_;
  bool whole_pack_;
  std::vector<Packed> packed_;  // aligned with the source's images
  std::vector<Problem> problems_;
  std::vector<uint8_t> scratch_;
  bool labelled_ = false;
};

}  // namespace seekless::maintain
