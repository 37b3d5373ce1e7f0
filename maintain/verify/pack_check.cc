#include "maintain/verify/pack_check.h"

#include <algorithm>
#include <unordered_set>

#include "converter/workspace/target.h"
#include "maintain/problem_kind.h"
#include "seekless/text.h"

namespace seekless::maintain {
namespace {

ScanObserver ObserveScan(const CheckObserver& observer, uint64_t total_bytes, VerifyReport& report) {
  return {observer.on_record, [&observer, &report, total_bytes](uint64_t bytes) {
            report.bytes += bytes;
            if (observer.on_progress) observer.on_progress("verifying", report.bytes, total_bytes);
          }};
}

// Bytes may be spoilt on their way from a server, so a shard with problems is fetched again. Each record is observed
// once.
ShardCheck CheckUntilSure(const system::Volume& volume, const ScanObserver& observer,
                          const std::function<ShardCheck(const ScanObserver&)>& check_shard) {
  ShardCheck first = check_shard(observer);
  if (!volume.IsRemote() || first.problems.empty() || first.presence != ShardCheck::Presence::kPresent) return first;
  std::unordered_set<uint32_t> seen;
  for (const format::Location& location : first.scan.found.locations) seen.insert(location.id);
  return check_shard({[&](const format::Record& record) {
    if (observer.on_record && !seen.contains(record.id)) observer.on_record(record);
  }});
}

void AddShardCheck(ShardCheck& check, const CheckObserver& observer, VerifyReport& report) {
  if (observer.on_shard) observer.on_shard(check);
  ++report.shards;
  report.intact += check.intact;
  report.problems.insert(report.problems.end(), check.problems.begin(), check.problems.end());
}

}  // namespace

void CountHoles(std::span<const format::Hole> holes, VerifyReport& report) {
  for (const format::Hole& hole : holes) ++(IsLost(hole) ? report.lost : report.rejected);
}

VerifyReport CheckPack(const Inventory& inventory, const CheckObserver& observer) {
  VerifyReport report = {.problems = inventory.problems()};
  const uint32_t shard_count = inventory.description().shard_count;
  uint64_t total_bytes = 0;
  for (const uint32_t number : ListShardFiles(inventory.volume())) {
    if (number < shard_count) {
      total_bytes += inventory.volume().SizeOf(format::ShardName(number)).value_or(0);
    } else if (!inventory.volume().Has(
                   converter::kWorkFolderName)) {  // an append moves its shards in before it commits
      report.problems.push_back(
          {NameOf(ProblemKind::kShard), format::ShardName(number), "the pack has no shard of this number"});
    }
  }

  const ScanObserver scan_observer = ObserveScan(observer, total_bytes, report);
  const std::optional<format::Manifest>& manifest = inventory.manifest();
  const bool manifest_lists_holes = manifest && manifest->indexed_holes == 0;
  std::vector<format::Hole> holes;
  for (uint32_t number = 0; number < shard_count; ++number) {
    ShardCheck check = CheckUntilSure(inventory.volume(), scan_observer,
                                      [&](const ScanObserver& each) { return CheckShard(inventory, number, each); });
    if (manifest_lists_holes) {
      holes.insert(holes.end(), check.holes().begin(), check.holes().end());
    } else {
      CountHoles(check.holes(), report);
    }
    AddShardCheck(check, observer, report);
  }
  if (!manifest_lists_holes) return report;

  std::sort(holes.begin(), holes.end(), [](const format::Hole& a, const format::Hole& b) { return a.id < b.id; });
  if (report.problems.empty() && holes != manifest->holes) {
    report.problems.push_back({NameOf(ProblemKind::kManifest), std::string(format::kManifestName),
                               "it lists other absent samples than the shards"});
  }
  CountHoles(manifest->holes, report);
  return report;
}

VerifyReport CheckShardFile(const system::Volume& volume, const std::string& name, const CheckObserver& observer) {
  VerifyReport report;
  ShardCheck check = CheckUntilSure(volume, ObserveScan(observer, volume.SizeOf(name).value_or(0), report),
                                    [&](const ScanObserver& each) { return CheckLoneShard(volume, name, each); });
  if (check.presence == ShardCheck::Presence::kPresent && !check.scan.head && !check.scan.tail) {
    check.problems = {{NameOf(ProblemKind::kShard), name, "it is not a shard, or both of its ends are damaged"}};
  }
  CountHoles(check.holes(), report);
  AddShardCheck(check, observer, report);
  return report;
}

}  // namespace seekless::maintain
