// What each shard will hold after a repair.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "maintain/verify/inventory.h"
#include "maintain/verify/shard_check.h"

namespace seekless::maintain {

// An id that has, or once had, a record.
struct PlannedSample {
  enum class Origin { kNowhere, kShard, kSpool };

  format::Location location;  // the id and the label, and the rest too if `listed`
  std::string path;
  bool listed = false;  // whether a table or the record itself says where it belongs and what its checksum is
  std::optional<format::Hole> earlier_hole;  // if an earlier repair gave it up
  Origin origin = Origin::kNowhere;          // of its record
  uint64_t origin_offset = 0;
  std::string why_lost;
};

struct ShardPlan {
  // Set for a sound shard. Then `samples` has only those that its table lists as lost.
  std::optional<format::ShardSummary> sound;
  bool changed = false;  // a sound shard that gains a record or gains or loses a hole
  bool had_table = false;
  bool holds_other_shard = false;  // so the file is set aside and not replaced
  bool had_read_errors = false;
  format::ShardSummary found;  // of a damaged shard's file as it is, with the count of its intact records
  std::vector<PlannedSample> samples;
  std::vector<format::Hole> rejected;

  bool needs_writing() const { return !sound || changed; }
};

// Gives every id to exactly one shard.
class RepairPlanner {
 public:
  explicit RepairPlanner(const Inventory& inventory) : inventory_(inventory) {}

  // Call for each shard, in order. Throws Error for a shard whose state is unknown.
  void Add(const ShardCheck& check);
  std::vector<ShardPlan> Finish();

 private:
  struct Unclaimed {
    format::Table records;  // intact, but not expected
    std::vector<format::Hole> holes;
  };

  bool Claim(uint32_t id, int32_t label);
  void AddDamaged(const ShardCheck& check);
  bool AddHole(const format::Hole& hole, ShardPlan& plan);
  ShardPlan& ShardForStrayIds();

  const Inventory& inventory_;
  std::vector<ShardPlan> plans_;
  std::vector<Unclaimed> unclaimed_;  // by shard
  std::vector<bool> claimed_;         // by id
  uint64_t claimed_count_ = 0;
};

}  // namespace seekless::maintain
