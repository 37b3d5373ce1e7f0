#include <fmt/core.h>

#include <optional>

#include "converter/fields/field_inputs.h"
#include "format/fields.h"
#include "format/open.h"
#include "maintain/field_export.h"
#include "maintain/problem_kind.h"
#include "maintain/target_folder.h"
#include "maintain/verify/damage.h"
#include "maintain/verify/scan_file.h"
#include "seekless/verify.h"

namespace seekless {
namespace {

using maintain::ProblemKind;

class Extractor {
 public:
  Extractor(const std::filesystem::path& pack, const std::filesystem::path& target, const BytesProgress& on_progress)
      : opened_(format::OpenIndex(pack)), target_(target), on_progress_(on_progress) {
    for (const uint32_t bytes : index_.record_bytes()) total_bytes_ += bytes;
  }

  ExtractReport Run() {
    for (uint32_t shard = 0; shard < index_.manifest().shards.size(); ++shard) ExtractShard(shard);
    if (folders_are_classes_ && index_.size() > 0) CreateClassFolders();
    index_.ForEachHole([&](const format::Hole& hole) {
      if (format::IsLost(hole))
        report_.problems.push_back({NameOf(ProblemKind::kSample), "", "a repair gave it up", hole.id, hole.path});
    });
    return std::move(report_);
  }

 private:
  void ExtractShard(uint32_t shard) {
    std::optional<maintain::ScanFile> file;
    const std::optional<std::string> shard_damage =
        maintain::DamageOf([&] { file.emplace(index_.volume(), format::ShardName(shard)); });
    lines_.clear();
    uint32_t position = index_.shard_starts()[shard];
    for (const format::Details& details : index_.ReadDetails(shard)) {
      const format::Location location = index_.location(position++);
      const auto report = [&](ProblemKind kind, std::string cause) {
        report_.problems.push_back(
            {NameOf(kind), format::ShardName(shard), std::move(cause), location.id, details.path});
      };
      try {
        if (shard_damage) throw CorruptDataError("its shard cannot be read: " + *shard_damage);
        Write(Checked(position - 1, file->View(location.offset, location.bytes)));
      } catch (const CorruptDataError& error) {
        report(ProblemKind::kSample, error.what());
      } catch (const maintain::RefusedPathError& error) {
        report(ProblemKind::kPath, error.what());
      }
      if (on_progress_) on_progress_("extracting", done_bytes_ += location.bytes, total_bytes_);
    }
    if (lines_.empty()) return;
    const std::string name = fmt::format("fields-{:05}.jsonl", shard);
    try {
      WriteFile(name, format::AsBytes(lines_));
    } catch (const maintain::RefusedPathError& error) {
      report_.problems.push_back(
          {NameOf(ProblemKind::kPath), format::ShardName(shard), error.what(), std::nullopt, name});
    }
  }

  format::Record Checked(uint32_t position, format::Bytes bytes) {
    try {
      return index_.ParseAt(position, bytes);
    } catch (const CorruptDataError&) {
      if (!index_.volume().IsRemote()) throw;
      return index_.FetchAgain(position, fetched_again_);
    }
  }

  void WriteFile(std::string_view path, format::Bytes bytes) {
    ++(target_.WriteNew(path, bytes) ? report_.written : report_.present);
  }

  void Write(const format::Record& record) {
    folders_are_classes_ &= record.label >= 0 && record.path.starts_with(classes()[record.label] + '/');
    const format::Description& description = index_.manifest().description;
    lines_ += maintain::LineOfValues(description, record);
    WriteFile(record.path, maintain::FileOfImage(record, scratch_));
    report_.reencoded += record.original.has_value();
    auto pattern = patterns_.files.begin();
    for (size_t number = 0; number < description.fields.size(); ++number) {
      const Field& field = description.fields[number];
      const std::string path = format::ComesFromFiles(field) ? pattern++->Fill(patterns_.StarOf(record.path))
                                                             : maintain::PathOfValue(description, number, record);
      if (path.empty()) continue;
      try {
        WriteFile(path, maintain::FileOfValue(description, number, record));
      } catch (const maintain::RefusedPathError& error) {
        report_.problems.push_back({NameOf(ProblemKind::kPath), "", error.what(), record.id, path});
      }
    }
  }

  // An empty class needs its folder, or the classes after it would get other labels.
  void CreateClassFolders() {
    for (const std::string& name : classes()) {
      try {
        target_.CreateFolder(name);
      } catch (const maintain::RefusedPathError& error) {
        report_.problems.push_back({NameOf(ProblemKind::kPath), "", error.what(), std::nullopt, name});
      }
    }
  }

  const std::vector<std::string>& classes() const { return index_.manifest().description.classes; }

  const std::shared_ptr<const format::Index> opened_;
  const format::Index& index_ = *opened_;
  const converter::FilePatterns patterns_ = converter::FilePatternsOf(index_.manifest().description);
  const maintain::TargetFolder target_;
  const BytesProgress& on_progress_;
  uint64_t total_bytes_ = 0;
  uint64_t done_bytes_ = 0;
  bool folders_are_classes_ = true;
  std::vector<uint8_t> scratch_;
  std::vector<uint8_t> fetched_again_;
  std::string lines_;  // of the shard's values that are not in files
  ExtractReport report_;
};

}  // namespace

ExtractReport ExtractPack(const std::filesystem::path& pack, const std::filesystem::path& target,
                          const BytesProgress& on_progress) {
  return Extractor(pack, target, on_progress).Run();
}

}  // namespace seekless
