// The files in a pack's folder during a repair. Each change is a rename, so an interruption loses nothing.
#pragma once

#include <string>
#include <vector>

#include "maintain/repair/plan.h"
#include "maintain/verify/inventory.h"
#include "system/file.h"

namespace seekless::maintain {

class RepairFolder {
 public:
  // Says what it does in `actions`.
  RepairFolder(system::FileSystem& fs, const Inventory& inventory, std::vector<std::string>& actions)
      : inventory_(inventory), fs_(fs), pack_(inventory.path()), actions_(actions) {}

  // Gives the pack's own shards their proper names, where they were swapped or renamed.
  void PutShardsInPlace();
  // Renames a shard file that does not belong. It may be someone's only copy, so it is not removed.
  void SetAside(uint32_t number);
  void SetAsideSurplusShards();
  // Gives a shard that is about to be replaced a second name, because read errors can pass.
  void KeepUnreadable(const Path& shard);
  // Copies all of a damaged shard but the records that the plan keeps, because an image in there may still be whole.
  void SetAsideRemains(uint32_t number, const ShardPlan& plan);
  // Removes earlier indexes and the temporary files of an interrupted repair.
  void RemoveLeftovers(const format::Manifest& manifest);

  // For records that were made from the source and are not yet in their shard.
  Path spool_path() const { return pack_ / "repair.tmp"; }
  Path unfinished_remains_path() const { return pack_ / "remains.tmp"; }

 private:
  const Inventory& inventory_;
  system::FileSystem& fs_;
  const Path& pack_;
  std::vector<std::string>& actions_;
};

}  // namespace seekless::maintain
