#include "seekless/verify.h"

#include <optional>

#include "converter/maintain/deep_check.h"
#include "converter/maintain/maintain.h"
#include "converter/maintain/source_check.h"
#include "converter/workspace/target.h"
#include "format/machine.h"
#include "format/verify/pack_check.h"
#include "seekless/text.h"

namespace seekless {
namespace converter {

VerifyReport Verify(format::FileSystem& fs, const format::Path& path, const VerifyOptions& options) {
  if (options.threads < 0) throw UsageError("the number of threads cannot be negative");
  std::error_code error;
  const bool whole_pack = std::filesystem::is_directory(path, error);
  if (error) format::ThrowIoError("open", path, error.value());
  if (std::filesystem::exists(path / kWorkFolderName, error) &&
      !std::filesystem::exists(path / format::kManifestName, error)) {
    throw Error(Printable(path.native()) + " is unfinished. Run the same pack-imagenet command again to finish it");
  }
  std::optional<format::Catalog> catalog;
  if (whole_pack) catalog.emplace(fs, path);

  std::optional<DeepCheck> deep;
  if (options.deep)
    deep.emplace(options.threads > 0 ? options.threads : format::UsableCores(), format::SpareMemory() / 2);
  std::optional<SourceFiles> source;
  std::optional<SourceCheck> comparison;
  if (!options.sources.empty()) comparison.emplace(source.emplace(options.sources, options.on_progress), whole_pack);

  const auto on_record = [&](const format::Record& record) {
    if (deep) deep->Add(record);
    if (comparison) comparison->AddRecord(record);
  };
  const auto on_shard = [&](format::ShardCheck& shard) {
    if (comparison) comparison->AddShard(shard);
    if (!deep) return;
    for (Problem& problem : deep->TakeProblems()) {
      problem.file = whole_pack ? format::ShardName(shard.number) : path.filename().native();
      shard.problems.push_back(std::move(problem));
    }
  };
  const format::CheckObserver observer = {on_record, on_shard, options.on_progress};
  VerifyReport report = catalog ? format::CheckPack(*catalog, observer) : format::CheckShardFile(fs, path, observer);

  if (comparison) {
    if (catalog && catalog->manifest()) {
      for (const format::Hole& hole : catalog->manifest()->holes) comparison->AddHole(hole);
    }
    for (Problem& problem : comparison->Finish()) report.problems.push_back(std::move(problem));
  }
  return report;
}

}  // namespace converter

VerifyReport VerifyPack(const std::filesystem::path& path, const VerifyOptions& options) {
  return converter::Verify(format::FileSystem::Default(), path, options);
}

}  // namespace seekless
