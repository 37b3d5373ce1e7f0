#include "maintain/repair/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "maintain/problem_kind.h"
#include "maintain/verify/lost.h"
#include "seekless/text.h"

namespace seekless::maintain {

using Origin = PlannedSample::Origin;

void RepairPlanner::Add(const ShardCheck& check) {
  using Presence = ShardCheck::Presence;
  if (check.presence == Presence::kInaccessible) {
    throw Error(
        check.problems.front().cause +
        ". The shard may be intact, so the repair stops here. Make it readable, or remove it to give up its samples");
  }
  plans_.push_back({.had_table = check.scan.tail.has_value(),
                    .holds_other_shard = check.presence == Presence::kOtherShard,
                    .had_read_errors = !check.scan.unreadable.empty()});
  unclaimed_.push_back({.holes = {check.holes().begin(), check.holes().end()}});
  if (std::any_of(check.problems.begin(), check.problems.end(),
                  [](const Problem& problem) { return problem.kind != NameOf(ProblemKind::kIndex); })) {
    return AddDamaged(check);
  }
  plans_.back().sound = {check.scan.bytes, static_cast<uint32_t>(check.intact), check.scan.digest};
  for (const format::Location& location : check.scan.found.locations) {
    if (!Claim(location.id, location.label)) {
      throw Error(fmt::format("{} cannot be repaired: its shards hold the id {} twice. Pack the source again",
                              Printable(inventory_.path().native()), location.id));
    }
  }
}

void RepairPlanner::AddDamaged(const ShardCheck& check) {
  plans_.back().found = {check.scan.bytes, static_cast<uint32_t>(check.scan.found.locations.size()), check.scan.digest};
  // By checksum, so that a record is found even where bytes before it were inserted or removed.
  const format::Table& found = check.scan.found;
  std::unordered_map<uint64_t, size_t> by_checksum;
  for (size_t i = 0; i < found.locations.size(); ++i) by_checksum.emplace(found.locations[i].checksum, i);

  for (size_t i = 0; check.expected && i < check.expected->locations.size(); ++i) {
    const format::Location& location = check.expected->locations[i];
    if (!Claim(location.id, location.label)) continue;
    PlannedSample sample = {.location = location, .path = check.expected->details[i].path, .listed = true};
    if (const auto match = by_checksum.find(location.checksum); match != by_checksum.end()) {
      const format::Location& there = found.locations[match->second];
      if (there.id == location.id && there.label == location.label && there.bytes == location.bytes) {
        sample.origin = Origin::kShard;
        sample.origin_offset = there.offset;
        by_checksum.erase(match);
      }
    }
    plans_.back().samples.push_back(std::move(sample));
  }
  format::Table& unexpected = unclaimed_.back().records;
  for (size_t i = 0; i < found.locations.size(); ++i) {
    if (!by_checksum.contains(found.locations[i].checksum)) continue;
    unexpected.locations.push_back(found.locations[i]);
    unexpected.details.push_back(found.details[i]);
  }
}

std::vector<ShardPlan> RepairPlanner::Finish() {
  // A record beats a hole of the same id. So a shard that comes back from a backup undoes an earlier loss.
  for (size_t shard = 0; shard < plans_.size(); ++shard) {
    const format::Table& records = unclaimed_[shard].records;
    for (size_t i = 0; i < records.locations.size(); ++i) {
      const format::Location& location = records.locations[i];
      if (!Claim(location.id, location.label)) continue;
      plans_[shard].samples.push_back({.location = location,
                                       .path = records.details[i].path,
                                       .listed = true,
                                       .origin = Origin::kShard,
                                       .origin_offset = location.offset});
    }
  }
  for (size_t shard = 0; shard < plans_.size(); ++shard) {
    for (const format::Hole& hole : std::exchange(unclaimed_[shard].holes, {})) {
      plans_[shard].changed |= !AddHole(hole, plans_[shard]);
    }
  }

  const uint32_t id_count = inventory_.description().id_count;
  if (claimed_count_ == id_count) return std::move(plans_);
  ShardPlan& plan = ShardForStrayIds();
  if (inventory_.manifest()) {
    for (const format::Hole& hole : inventory_.manifest()->holes) AddHole(hole, plan);
  }
  // Only the description speaks for these ids, so a tiny file could ask for all memory.
  constexpr uint64_t kFreeUnknownIds = 1'000'000;
  constexpr uint64_t kUnknownIdsForEachKnown = 100;
  if (id_count - claimed_count_ > kFreeUnknownIds + kUnknownIdsForEachKnown * claimed_count_) {
    throw Error(fmt::format("{} cannot be repaired: nothing is left of {} of its {} samples. Pack the source again",
                            Printable(inventory_.path().native()), id_count - claimed_count_, id_count));
  }
  for (uint32_t id = 0; id < id_count; ++id) {
    if (Claim(id, -1)) plan.samples.push_back({.location = {.id = id}});
  }
  return std::move(plans_);
}

bool RepairPlanner::Claim(uint32_t id, int32_t label) {
  const format::Description& description = inventory_.description();
  if (id >= description.id_count || label >= std::ssize(description.classes)) return false;
  if (id >= claimed_.size()) claimed_.resize(id + 1);
  if (claimed_[id]) return false;
  claimed_[id] = true;
  ++claimed_count_;
  return true;
}

bool RepairPlanner::AddHole(const format::Hole& hole, ShardPlan& plan) {
  if (!Claim(hole.id, hole.label)) return false;
  if (IsLost(hole)) {
    const std::optional<format::Location> location = LostLocation(hole);
    plan.samples.push_back({.location = location.value_or(format::Location{hole.id, hole.label}),
                            .path = hole.path,
                            .listed = location.has_value(),
                            .earlier_hole = hole});
  } else {
    plan.rejected.push_back(hole);
  }
  return true;
}

// Ids that no table lists come from a shard that has lost its table.
ShardPlan& RepairPlanner::ShardForStrayIds() {
  if (plans_.empty())
    throw Error(Printable(inventory_.path().native()) + " cannot be repaired: it has no shards. Pack the source again");
  const auto without_table =
      std::find_if(plans_.begin(), plans_.end(), [](const ShardPlan& plan) { return !plan.had_table; });
  ShardPlan& plan = without_table != plans_.end() ? *without_table : plans_.front();
  plan.changed = true;
  return plan;
}

}  // namespace seekless::maintain
