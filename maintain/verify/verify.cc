#include "seekless/verify.h"

#include <optional>

#include "converter/workspace/target.h"
#include "maintain/maintain.h"
#include "maintain/verify/deep_check.h"
#include "maintain/verify/pack_check.h"
#include "maintain/verify/source_check.h"
#include "seekless/text.h"
#include "system/machine.h"

namespace seekless {
namespace maintain {

VerifyReport Verify(system::FileSystem& fs, const Path& path, const VerifyOptions& options) {
  if (options.threads < 0) throw UsageError("the number of threads cannot be negative");
  std::error_code error;
  const bool whole_pack = std::filesystem::is_directory(path, error);
  if (error) system::ThrowIoError("open", path, error.value());
  if (std::filesystem::exists(path / converter::kWorkFolderName, error) &&
      !std::filesystem::exists(path / format::kManifestName, error)) {
    throw Error(Printable(path.native()) + " is unfinished. Run the same pack-imagenet command again to finish it");
  }
  std::optional<Inventory> inventory;
  if (whole_pack) inventory.emplace(fs, path);

  std::optional<DeepCheck> deep;
  if (options.deep)
    deep.emplace(options.threads > 0 ? options.threads : system::UsableCores(), system::SpareMemory() / 2);
  std::optional<SourceFiles> source;
  std::optional<SourceCheck> comparison;
  if (!options.sources.empty()) comparison.emplace(source.emplace(options.sources, options.on_progress), whole_pack);

  const auto on_record = [&](const format::Record& record) {
    if (deep) deep->Add(record);
    if (comparison) comparison->AddRecord(record);
  };
  const auto on_shard = [&](ShardCheck& shard) {
    if (comparison) comparison->AddShard(shard);
    if (!deep) return;
    for (Problem& problem : deep->TakeProblems()) {
      problem.file = whole_pack ? format::ShardName(shard.number) : path.filename().native();
      shard.problems.push_back(std::move(problem));
    }
  };
  const CheckObserver observer = {on_record, on_shard, options.on_progress};
  VerifyReport report = inventory ? CheckPack(*inventory, observer) : CheckShardFile(fs, path, observer);

  if (comparison) {
    if (inventory && inventory->manifest()) {
      for (const format::Hole& hole : inventory->manifest()->holes) comparison->AddHole(hole);
    }
    for (Problem& problem : comparison->Finish()) report.problems.push_back(std::move(problem));
  }
  return report;
}

}  // namespace maintain

VerifyReport VerifyPack(const std::filesystem::path& path, const VerifyOptions& options) {
  return maintain::Verify(system::FileSystem::Default(), path, options);
}

}  // namespace seekless
