#include "maintain/verify/source_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "converter/fields/alignment.h"
#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "format/fields.h"
#include "image/codecs/codecs.h"
#include "image/decoder.h"
#include "seekless/text.h"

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

// Rewriting a JPEG keeps its pixels. More than 8-bit grey or RGB is made only of a file that its bands stand for.
bool IsRecodedWithoutLoss(const format::Record& record, std::vector<uint8_t>& scratch) {
  return record.codec == Codec::kJpeg || !image::DescribeBands(record.codec, record.File(scratch)).is_plain();
}

// Downloads are often saved without an extension, or as 1.jpg_large or 1.png?width=300.
bool MayBeMisnamedImage(std::string_view path) {
  const std::string name = converter::LowerCase(converter::BaseName(path));
  return converter::ExtensionOf(name).empty() || name.find(".jp") != std::string::npos ||
         name.find(".png") != std::string::npos;
}

}  // namespace

std::string SourceCheck::LossOf(const Recoded& image, format::Bytes file) {
  if (image::PixelsOf(converter::StoredPicture::Of(file).size) != image::PixelsOf(image.size)) {
    return "packing made the image smaller";
  }
  if (image.is_lossless) return {};
  const std::string_view more = image::BeyondPlainPixels(image::SniffCodec(file).value(), file);
  return more.empty() ? "" : fmt::format("the file has {}, but the pack has only plain 8-bit pixels", more);
}

void SourceCheck::AddRecord(const format::Record& record) {
  labelled_ |= record.label >= 0;
  const std::optional<size_t> number = source_.Find(record.path);
  if (!number) return;
  Packed& packed = packed_[*number];
  packed.value_sources.assign(record.value_sources.begin(), record.value_sources.end());
  try {
    packed.file = record.SourceFile(scratch_);
    if (record.original) packed.recoded = {0, IsRecodedWithoutLoss(record, scratch_), record.size};
    for (size_t field = 0; field < fields_.size(); ++field) {
      if (fields_[field].kind != FieldKind::kImage) continue;
      const format::Record second = format::ParseSecondImage(format::FindValue(fields_, field, record), record.size);
      if (second.original)
        packed.recoded_fields.push_back({field, IsRecodedWithoutLoss(second, scratch_), second.size});
    }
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
      packed_[*number].why_left_out.reset();  // an append took a file that was bad at first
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
    packed_[*number].why_left_out = Printable(hole.cause);
    packed_[*number].was_bad_file = (hole.label >= 0 || !labelled_) && fields_.empty();
  }
}

void SourceCheck::Report(size_t number, std::string cause, ProblemKind kind) {
  const Packed& packed = packed_[number];
  problems_.push_back({NameOf(kind), packed.shard ? format::ShardName(*packed.shard) : "", std::move(cause), packed.id,
                       source_.image(number).path});
}

void SourceCheck::ReportAbsent(size_t number) {
  const std::string& problem = source_.image(number).problem;
  if (!problem.empty()) return Report(number, "packing leaves it out: " + Printable(problem), ProblemKind::kLeftOut);
  if (number < source_.listing().images.size()) return Report(number, "it is in the source, but not in the pack");
  Report(number, "packing left it out: it is a further image of a WebDataset sample", ProblemKind::kLeftOut);
}

uint64_t SourceCheck::CompareImages() {
  const auto report_left_out = [&](size_t number) {
    Report(number, "packing left it out: " + packed_[number].why_left_out.value(), ProblemKind::kLeftOut);
  };
  std::vector<size_t> to_compare;
  for (size_t number = 0; number < packed_.size(); ++number) {
    const Packed& packed = packed_[number];
    const bool can_be_read = source_.image(number).problem.empty();
    // A hole in a pack that is the source has no image that could be lost.
    if (IsWholeSample(source_.listing(), source_.image(number)) && !can_be_read) continue;
    if (packed.why_left_out && !(packed.was_bad_file && can_be_read)) {
      report_left_out(number);
    } else if (packed.why_left_out || packed.file) {
      to_compare.push_back(number);
    } else if (!packed.id && whole_pack_) {
      ReportAbsent(number);
    }
  }
  uint64_t recoded = 0;
  source_.Read(to_compare, "comparing", [&](size_t number, const converter::FileContents& contents) {
    const Packed& packed = packed_[number];
    if (packed.why_left_out) {
      if (!contents.problem.empty() || !IsGoodImage(contents.bytes)) return report_left_out(number);
      return Report(number, "packing left it out, but it is a good image now");
    }
    if (!contents.problem.empty()) return Report(number, "the source's file cannot be read: " + contents.problem);
    if (packed.file != contents.SourceFile()) return Report(number, "the source's file has other bytes");
    if (!packed.recoded) return;
    std::string loss = LossOf(*packed.recoded, contents.bytes);
    if (loss.empty()) {
      recoded += !contents.belongings.original;
      return;
    }
    Report(number, std::move(loss), ProblemKind::kAltered);
    packed_[number].recoded_fields.clear();  // the sample is named once
  });
  return recoded;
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
      if (!contents.problem.empty() || format::Checksum(contents.bytes) != value.checksum) {
        Report(value.number,
               fmt::format("the source's file for its field {} {}", value.field->name,
                           contents.problem.empty() ? "has other bytes" : "cannot be read: " + contents.problem));
        continue;
      }
      for (const Recoded& second : packed_[value.number].recoded_fields) {
        const std::string loss = &fields_[second.field] == value.field ? LossOf(second, contents.bytes) : "";
        if (!loss.empty())
          Report(value.number, fmt::format("its field {}: {}", value.field->name, loss), ProblemKind::kAltered);
      }
    }
  });
}

uint64_t SourceCheck::ReportUnlistedFiles() {
  const size_t problems_before = problems_.size();
  const auto report = [&](const std::string& path, const char* cause) {
    problems_.push_back({NameOf(ProblemKind::kLeftOut), "", cause, std::nullopt, path});
  };
  std::map<converter::FileKey, uint64_t> doubtful;
  std::map<converter::FileKey, const std::string*> paths;
  for (const converter::SourceFile& file : source_.unlisted()) {
    const std::string extension = converter::ExtensionOf(file.path);
    if (file.kind == converter::FileKind::kImage || converter::IsUnreadImageExtension(extension)) {
      report(file.path, "packing left it out: it is neither a sample's image nor one of its fields");
    } else if (converter::ArchiveStem(file.path) || converter::IsUnreadContainerExtension(extension) ||
               extension == ".parquet") {
      report(file.path, "packing did not read it, and it may hold images");
    } else if (MayBeMisnamedImage(file.path)) {
      doubtful[file.key] = file.bytes;
      paths[file.key] = &file.path;
    }
  }
  source_.Read(doubtful, "looking for further images",
               [&](converter::FileKey key, const converter::FileContents& contents) {
                 if (IsGoodImage(contents.bytes))
                   report(*paths.at(key), "packing left it out: its name has no image's extension");
               });
  return source_.unlisted().size() - (problems_.size() - problems_before);
}

void SourceCheck::Finish(VerifyReport& report) {
  report.recoded = CompareImages();
  CompareFieldFiles();
  if (whole_pack_) report.other_files = ReportUnlistedFiles();
  std::ranges::stable_sort(problems_, {}, &Problem::path);
  std::ranges::move(problems_, std::back_inserter(report.problems));
}

}  // namespace seekless::maintain
