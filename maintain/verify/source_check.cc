#include "maintain/verify/source_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "format/fields.h"
#include "image/decoder.h"
#include "maintain/problem_kind.h"

namespace seekless::maintain {
namespace {

bool IsGoodImage(format::Bytes file) {
  try {
    std::vector<uint8_t> entry_points;
    image::Decoder().Inspect(file, entry_points);
    return true;
  } catch (const CorruptDataError&) {
    return false;
  }
}

}  // namespace

void SourceCheck::AddRecord(const format::Record& record) {
  labelled_ |= record.label >= 0;
  const std::optional<size_t> number = source_.Find(record.path);
  if (!number) return;
  Packed& packed = packed_[*number];
  packed.rejected = false;  // an append took a file that was bad at first
  packed.value_sources.assign(record.value_sources.begin(), record.value_sources.end());
  try {
    packed.file = record.SourceFile(scratch_);
  } catch (const CorruptDataError& error) {
    problems_.push_back({NameOf(ProblemKind::kImage), "", error.what(), record.id, std::string(record.path)});
  }
}

void SourceCheck::AddShard(const ShardCheck& shard) {
  const format::Table& table = shard.expected ? *shard.expected : shard.scan.found;
  for (size_t i = 0; i < table.locations.size(); ++i) {
    const std::string& path = table.details[i].path;
    if (const std::optional<size_t> number = source_.Find(path)) {
      packed_[*number].id = table.locations[i].id;
      packed_[*number].shard = shard.number;
    } else {
      problems_.push_back({NameOf(ProblemKind::kSource), format::ShardName(shard.number), "it is not in the source",
                           table.locations[i].id, path});
    }
  }
  for (const format::Hole& hole : shard.holes()) AddHole(hole);
}

void SourceCheck::AddHole(const format::Hole& hole) {
  const std::optional<size_t> number = source_.Find(hole.path);
  if (!number || packed_[*number].id) return;
  packed_[*number].id = hole.id;
  if (IsLost(hole)) {
    problems_.push_back(
        {NameOf(ProblemKind::kSource), "", "it is in the source, but the pack has lost it", hole.id, hole.path});
  } else {
    // Otherwise it lacked a label, or may have lacked a field, whatever its bytes.
    packed_[*number].rejected = (hole.label >= 0 || !labelled_) && fields_.empty();
  }
}

void SourceCheck::Report(size_t number, std::string cause) {
  const Packed& packed = packed_[number];
  problems_.push_back({NameOf(ProblemKind::kSource), packed.shard ? format::ShardName(*packed.shard) : "",
                       std::move(cause), packed.id, source_.image(number).path});
}

void SourceCheck::CompareFieldFiles() {
  struct Expected {
    size_t number = 0;
    const Field* field = nullptr;
    uint64_t checksum = 0;
  };
  std::multimap<converter::FileKey, Expected> expected;
  std::map<converter::FileKey, uint64_t> files;
  for (size_t number = 0; number < packed_.size(); ++number) {
    const auto& listed = source_.image(number).field_files;
    if (IsWholeSample(source_.listing(), source_.image(number))) continue;
    if (packed_[number].value_sources.size() != listed.size() * sizeof(uint64_t)) continue;  // its record is not intact
    format::ByteReader checksums(packed_[number].value_sources);
    auto next = listed.begin();
    for (const Field& field : fields_) {
      if (!format::ComesFromFiles(field)) continue;
      const auto checksum = checksums.Get<uint64_t>();
      if (const std::optional<converter::FieldFile>& file = *next++) {
        expected.emplace(file->key, Expected{number, &field, checksum});
        files[file->key] = file->bytes;
      } else if (field.kind != FieldKind::kBoxes || checksum != format::Checksum({})) {
        Report(number, fmt::format("the file of its field {} is not in the source", field.name));
      }
    }
  }
  source_.Read(files, "comparing fields", [&](converter::FileKey key, const converter::FileContents& contents) {
    for (auto [entry, end] = expected.equal_range(key); entry != end; ++entry) {
      const Expected& value = entry->second;
      if (contents.problem.empty() && format::Checksum(contents.bytes) == value.checksum) continue;
      Report(value.number,
             fmt::format("the source's file for its field {} {}", value.field->name,
                         contents.problem.empty() ? "has other bytes" : "cannot be read: " + contents.problem));
    }
  });
}

std::vector<Problem> SourceCheck::Finish() {
  std::vector<size_t> to_compare;
  for (size_t number = 0; number < packed_.size(); ++number) {
    // A hole in a pack that is the source has no bytes to compare.
    if (IsWholeSample(source_.listing(), source_.image(number)) && !source_.image(number).problem.empty()) continue;
    if (packed_[number].file || packed_[number].rejected) {
      to_compare.push_back(number);
    } else if (!packed_[number].id && whole_pack_ && number < source_.listing().images.size()) {
      Report(number, "it is in the source, but not in the pack");
    }
  }
  source_.Read(to_compare, "comparing", [&](size_t number, const converter::FileContents& contents) {
    if (packed_[number].rejected) {
      if (contents.problem.empty() && IsGoodImage(contents.bytes))
        Report(number, "packing left it out, but it is a good image now");
    } else if (!contents.problem.empty()) {
      Report(number, "the source's file cannot be read: " + contents.problem);
    } else if (packed_[number].file != contents.SourceFile()) {
      Report(number, "the source's file has other bytes");
    }
  });
  CompareFieldFiles();
  std::stable_sort(problems_.begin(), problems_.end(),
                   [](const Problem& a, const Problem& b) { return a.path < b.path; });
  return std::move(problems_);
}

}  // namespace seekless::maintain
