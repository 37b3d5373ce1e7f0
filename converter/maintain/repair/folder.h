// The files in a pack's folder during a repair. Each change is a rename, so an interruption loses nothing.
#pragma once

#include <string>
#include <vector>

#include "format/verify/catalog.h"

namespace seekless::converter {

class RepairFolder {
 public:
  // Says what it does in `actions`.
  RepairFolder(const format::Catalog& catalog, std::vector<std::string>& actions)
      : catalog_(catalog), fs_(catalog.fs()), pack_(catalog.path()), actions_(actions) {}

  // Gives the pack's own shards their proper names, where they were swapped or renamed.
  void PutShardsInPlace();
  // Renames a shard file that does not belong. It may be someone's only copy, so it is not removed.
  void SetAside(uint32_t number);
  void SetAsideSurplusShards();
  // Gives a shard that is about to be replaced a second name, because read errors can pass.
  void KeepUnreadable(const format::Path& shard);
  // Removes earlier indexes and the temporary files of an interrupted repair.
  void RemoveLeftovers(const format::Manifest& manifest);

  // For records that were made from the source and are not yet in their shard.
  format::Path spool_path() const { return pack_ / "repair.tmp"; }

 private:
  const format::Catalog& catalog_;
  format::FileSystem& fs_;
  const format::Path& pack_;
  std::vector<std::string>& actions_;
};

}  // namespace seekless::converter
