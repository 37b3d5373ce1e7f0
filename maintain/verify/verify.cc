#include "seekless/verify.h"

#include <optional>

#include "converter/workspace/target.h"
#include "format/open.h"
#include "format/shard.h"
#include "maintain/maintain.h"
#include "maintain/verify/damage.h"
#include "maintain/verify/deep_check.h"
#include "maintain/verify/pack_check.h"
#include "maintain/verify/source_check.h"
#include "seekless/text.h"
#include "system/local_volume.h"
#include "system/machine.h"
#include "system/remote/url.h"

namespace seekless {
namespace maintain {
namespace {

// A server's manifest or index is fetched again before it counts as damaged.
void TakeInventory(const std::shared_ptr<const system::Volume>& volume, std::optional<Inventory>& inventory) {
  try {
    const Inventory& first = inventory.emplace(volume);
    if (!volume->IsRemote()) return;
    // The last table is found only if every block's header before it arrived intact.
    if (first.problems().empty() && first.IndexedTable(first.description().shard_count - 1)) return;
  } catch (const IoError&) {
    throw;
  } catch (const Error&) {
    if (!volume->IsRemote()) throw;
  }
  inventory.emplace(volume);
}

}  // namespace

VerifyReport Verify(const std::shared_ptr<const system::Volume>& volume, const std::optional<std::string>& lone_shard,
                    const VerifyOptions& options) {
  const bool whole_pack = !lone_shard;
  if (whole_pack && volume->Has(converter::kWorkFolderName) && !volume->Has(format::kManifestName)) {
    throw Error(Printable(volume->location().native()) +
                " is unfinished. Run the same pack-imagenet command again to finish it");
  }
  std::optional<Inventory> inventory;
  if (whole_pack) TakeInventory(volume, inventory);

  // A lone shard whose head is damaged is checked without its fields.
  format::Description description = inventory ? inventory->description() : format::Description();
  if (lone_shard && (options.deep || !options.sources.empty())) {
    DamageOf(
        [&] { description = format::ReadShardHead(*volume->Open(*lone_shard, system::Caching::kKeep)).description; });
  }

  std::optional<DeepCheck> deep;
  if (options.deep)
    deep.emplace(options.threads > 0 ? options.threads : system::UsableCores(), system::SpareMemory() / 2,
                 description.fields);
  std::optional<SourceFiles> source;
  std::optional<SourceCheck> comparison;
  if (!options.sources.empty())
    comparison.emplace(source.emplace(options.sources, description, options.on_progress), description, whole_pack);

  const auto on_record = [&](const format::Record& record) {
    if (deep) deep->Add(record);
    if (comparison) comparison->AddRecord(record);
  };
  const auto on_shard = [&](ShardCheck& shard) {
    if (comparison) comparison->AddShard(shard);
    if (!deep) return;
    for (Problem& problem : deep->TakeProblems()) {
      problem.file = lone_shard.value_or(format::ShardName(shard.number));
      shard.problems.push_back(std::move(problem));
    }
  };
  const CheckObserver observer = {on_record, on_shard, options.on_progress};
  VerifyReport report =
      inventory ? CheckPack(*inventory, observer) : CheckShardFile(*volume, lone_shard.value(), observer);

  if (comparison) {
    if (inventory && inventory->manifest()) {
      for (const format::Hole& hole : inventory->manifest()->holes) comparison->AddHole(hole);
    }
    comparison->Finish(report);
  }
  return report;
}

VerifyReport Verify(system::FileSystem& fs, const Path& path, const VerifyOptions& options) {
  if (options.threads < 0) throw UsageError("the number of threads cannot be negative");
  if (system::IsUrl(path)) {
    const std::string name = path.filename();
    if (format::IsShardName(name)) return Verify(format::VolumeAtUrl(path.parent_path()), name, options);
    return Verify(format::VolumeAtUrl(path), std::nullopt, options);
  }
  std::error_code error;
  if (is_directory(path, error)) return Verify(std::make_shared<system::LocalVolume>(fs, path), std::nullopt, options);
  if (error) system::ThrowIoError("open", path, error.value());
  return Verify(std::make_shared<system::LocalVolume>(fs, path.parent_path()), path.filename().native(), options);
}

}  // namespace maintain

VerifyReport VerifyPack(const std::filesystem::path& path, const VerifyOptions& options) {
  return maintain::Verify(system::FileSystem::Default(), path, options);
}

}  // namespace seekless
