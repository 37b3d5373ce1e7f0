// Compares a pack with its sources, both ways.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/record.h"
#include "maintain/problem_kind.h"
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

  // Reads the source's files, and adds the differences to the report, by path.
  void Finish(VerifyReport& report);

 private:
  // An image that the pack holds in another coding than its file had.
  struct Recoded {
    size_t field = 0;          // of a second image
    bool is_lossless = false;  // whether only a change of size could have lost anything
    Size size;
  };

  // What the pack knows of one image of the source.
  struct Packed {
    std::optional<uint32_t> id;
    std::optional<uint32_t> shard;
    std::optional<format::Original> file;  // absent where the record is not intact
    std::vector<uint8_t> value_sources;
    std::optional<Recoded> recoded;
    std::vector<Recoded> recoded_fields;
    std::optional<std::string> why_left_out;
    bool was_bad_file = false;  // so it was not left out for lack of a label or a field
  };

  // What the pack's image lacks of its file, or nothing.
  static std::string LossOf(const Recoded& image, format::Bytes file);

  void Report(size_t number, std::string cause, ProblemKind kind = ProblemKind::kSource);
  void ReportAbsent(size_t number);
  // Returns how many images are recoded without a loss.
  uint64_t CompareImages();
  void CompareFieldFiles();
  // Returns how many of them are no images.
  uint64_t ReportUnlistedFiles();

  const SourceFiles& source_;
  std::vector<Field> fields_;
  bool whole_pack_;
  std::vector<Packed> packed_;  // aligned with the source's images
  std::vector<Problem> problems_;
  std::vector<uint8_t> scratch_;
  bool labelled_ = false;
};

}  // namespace seekless::maintain
