// A repair checks the pack, plans each shard, fetches records from the source, replaces the shards one at a time, and
// commits a new index and manifest.
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>

#include "converter/workspace/target.h"
#include "format/commit.h"
#include "format/shard.h"
#include "maintain/maintain.h"
#include "maintain/problem_kind.h"
#include "maintain/repair/folder.h"
#include "maintain/repair/plan.h"
#include "maintain/repair/restore.h"
#include "maintain/repair/rewrite.h"
#include "maintain/verify/pack_check.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"
#include "system/descriptor.h"
#include "system/local_volume.h"

namespace seekless {
namespace maintain {
namespace {

// Whether a damaged shard's file may hold anything of a sample that the shard which replaces it does not.
bool GivesUpBytes(const ShardPlan& plan, const format::ShardSummary& replacement, bool is_original) {
  using Origin = PlannedSample::Origin;
  if (plan.found.bytes == 0 || plan.found.digest == replacement.digest) return false;
  // Without a table, nothing says which records the damaged stretches held.
  return (!plan.had_table && !is_original) ||
         std::ranges::count(plan.samples, Origin::kNowhere, &PlannedSample::origin) > 0 ||
         std::ranges::count(plan.samples, Origin::kShard, &PlannedSample::origin) < plan.found.records;
}

class PackRepair {
 public:
  PackRepair(system::FileSystem& fs, const Path& pack, const RepairOptions& options)
      : fs_(fs),
        options_(options),
        inventory_(std::make_shared<system::LocalVolume>(fs, pack)),
        folder_(fs, inventory_, report_.actions) {
    if (!options.sources.empty()) restorer_.emplace(fs, inventory_, options, folder_.spool_path());
  }

  RepairReport Run() {
    folder_.PutShardsInPlace();
    Plan();
    const bool writes_shards =
        std::any_of(plans_.begin(), plans_.end(), [](const ShardPlan& plan) { return plan.needs_writing(); });
    if (report_.before.problems.empty() && !writes_shards) {
      report_.after = report_.before;
      folder_.RemoveLeftovers(inventory_.manifest().value());
      return std::move(report_);
    }
    for (uint32_t number = 0; number < plans_.size(); ++number) {
      if (plans_[number].needs_writing()) ReplaceShard(number);
    }
    folder_.SetAsideSurplusShards();
    folder_.RemoveLeftovers(Commit());
    return std::move(report_);
  }

  // After a failure, gives back the space of what was not finished.
  void Abandon() noexcept {
    try {
      fs_.Remove(folder_.spool_path());
      fs_.Remove(folder_.unfinished_remains_path());
      if (!unfinished_shard_.empty()) fs_.Remove(unfinished_shard_);
    } catch (...) {
      // The next repair removes them.
    }
  }

 private:
  void Plan() {
    RepairPlanner planner(inventory_);
    const auto on_shard = [&](const ShardCheck& check) {
      planner.Add(check);
      if (restorer_) restorer_->Compare(check);
    };
    report_.before = CheckPack(inventory_, {.on_shard = on_shard, .on_progress = options_.on_progress});
    plans_ = planner.Finish();
    if (restorer_) restorer_->Restore(plans_);

    uint64_t records = 0;
    for (uint32_t number = 0; number < plans_.size(); ++number) records += Tally(number);
    std::sort(report_.lost.begin(), report_.lost.end(), [](const Problem& a, const Problem& b) { return a.id < b.id; });
    if (records == 0 && !report_.before.problems.empty()) {
      throw Error(
          fmt::format("no sample of {} is intact, so it is left as it is. Repair it with {} or, if its manifest "
                      "and index come from another pack, remove them first",
                      Printable(inventory_.path().native()), internal::Option("sources")));
    }
  }

  // Returns how many records the shard will have.
  uint64_t Tally(uint32_t number) {
    const ShardPlan& plan = plans_[number];
    uint64_t records = plan.sound ? plan.sound->records : 0;
    if (plan.sound && plan.changed) bytes_to_write_ += plan.sound->bytes;
    for (const PlannedSample& sample : plan.samples) {
      if (sample.origin != PlannedSample::Origin::kNowhere) {
        ++records;
        bytes_to_write_ += sample.location.bytes;
        report_.restored += sample.origin == PlannedSample::Origin::kSpool;
      } else if (restorer_ || !sample.earlier_hole) {
        report_.lost.push_back({NameOf(ProblemKind::kSample), sample.listed ? format::ShardName(number) : "",
                                restorer_ ? sample.why_lost : "its record is damaged or missing", sample.location.id,
                                sample.path});
      }
    }
    return records;
  }

  void ReplaceShard(uint32_t number) {
    ShardPlan& plan = plans_[number];
    const std::string name = format::ShardName(number);
    Path path = inventory_.path() / name;
    // A shard that is a link stays on its own disk.
    if (!plan.holds_other_shard && std::filesystem::is_symlink(path)) path = std::filesystem::canonical(path);
    unfinished_shard_ = path.native() + ".tmp";
    fs_.Remove(unfinished_shard_);
    const RewriteInputs inputs = {.spool = restorer_ ? restorer_->spool() : nullptr,
                                  .order_of = [this](uint32_t id) { return restorer_->OrderOf(id); },
                                  .on_written =
                                      [this](uint64_t bytes) {
                                        bytes_written_ += bytes;
                                        if (options_.on_progress)
                                          options_.on_progress("rewriting", bytes_written_, bytes_to_write_);
                                      }};
    const format::ShardSummary summary = RewriteShard(fs_, inventory_, number, plan, inputs, unfinished_shard_);
    const bool original = inventory_.manifest() && inventory_.manifest()->shards[number] == summary;
    if (restorer_ && restorer_->source_is_untried() && !original) {
      throw Error("the source does not give the bytes that the manifest lists for " + name + " of " +
                  Printable(inventory_.path().native()) + ". Give the source that was packed");
    }
    if (plan.holds_other_shard) {
      folder_.SetAside(number);
    } else if (GivesUpBytes(plan, summary, original)) {
      plan.had_read_errors ? folder_.KeepUnreadable(path) : folder_.SetAsideRemains(number, plan);
    }
    fs_.Rename(unfinished_shard_, path);
    fs_.SyncDirectory(path.parent_path());

    const auto unchecked = std::count_if(plan.samples.begin(), plan.samples.end(), [](const PlannedSample& sample) {
      return sample.origin == PlannedSample::Origin::kSpool && !sample.listed;
    });
    std::string action = fmt::format(fmt::runtime(original ? "restored {} to its original bytes" : "rewrote {}"), name);
    if (!original && unchecked > 0) {
      action += fmt::format("; no checksum was left for {} of its samples, so they are as the source has them now",
                            unchecked);
    }
    report_.actions.push_back(std::move(action));
    plan = {.sound = summary};
  }

  format::Manifest Commit() {
    format::PackCommit commit(inventory_.description());
    // Where every shard has its own bytes back, a sound index and manifest stay as they are.
    bool is_current =
        inventory_.manifest() && std::ranges::all_of(report_.before.problems, [](const Problem& problem) {
          return problem.kind != NameOf(ProblemKind::kIndex) && problem.kind != NameOf(ProblemKind::kManifest);
        });
    for (uint32_t number = 0; number < plans_.size(); ++number) {
      const format::ShardSummary& summary = plans_[number].sound.value();
      const auto file = fs_.Open(inventory_.path() / format::ShardName(number), system::Access::kRead);
      const format::Table table = format::ReadShardTail(*file, summary.bytes).table;
      commit.AddShard(summary, table);
      is_current = is_current && inventory_.manifest()->shards[number] == summary;
      CountHoles(table.holes, report_.after);
      report_.after.bytes += summary.bytes;
    }
    format::Manifest manifest = is_current ? inventory_.manifest().value() : commit.Write(fs_, inventory_.path());
    if (!is_current) report_.actions.emplace_back("rebuilt the index and the manifest");
    report_.after.shards = manifest.shards.size();
    report_.after.intact = manifest.record_count();
    return manifest;
  }

  system::FileSystem& fs_;
  const RepairOptions& options_;
  RepairReport report_;
  const Inventory inventory_;
  RepairFolder folder_;
  std::optional<Restorer> restorer_;
  std::vector<ShardPlan> plans_;
  Path unfinished_shard_;
  uint64_t bytes_to_write_ = 0;
  uint64_t bytes_written_ = 0;
};

}  // namespace

RepairReport Repair(system::FileSystem& fs, const Path& pack, const RepairOptions& options) {
  system::RefuseUrl(pack);
  const std::string name = Printable(pack.native());
  const system::Descriptor lock(pack.c_str());
  if (lock.error() != 0) system::ThrowIoError("open", pack, lock.error());
  if (!std::filesystem::is_directory(pack)) throw UsageError(name + " is a file; a repair needs the pack's folder");
  // Where the file system has no locks, the repair goes ahead without.
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw Error(name + " is being repaired already");
  if (std::filesystem::exists(pack / converter::kWorkFolderName)) {
    throw Error(
        fmt::format("{} holds unfinished packing. Finish it with the same pack-imagenet command, or remove {} from it",
                    name, converter::kWorkFolderName));
  }

  PackRepair repair(fs, pack, options);
  try {
    return repair.Run();
  } catch (...) {
    repair.Abandon();
    throw;
  }
}

}  // namespace maintain

RepairReport RepairPack(const std::filesystem::path& pack, const RepairOptions& options) {
  return maintain::Repair(system::FileSystem::Default(), pack, options);
}

}  // namespace seekless
