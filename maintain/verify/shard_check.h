// Compares what a shard file holds with what it ought to hold.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "maintain/verify/inventory.h"
#include "maintain/verify/shard_scan.h"
#include "seekless/verify.h"

namespace seekless::maintain {

struct ShardCheck {
  enum class Presence {
    kPresent,
    kMissing,
    kOtherShard,    // the file is of another pack, or has another number
    kInaccessible,  // for a cause that may pass, such as permissions or an unmounted disk
  };

  uint32_t number = 0;
  Presence presence = Presence::kPresent;
  ShardScan scan;                         // its head, tail and records are this shard's, or absent
  std::optional<format::Table> expected;  // from the index or the shard's tail
  uint64_t intact = 0;                    // records that are as expected
  std::vector<Problem> problems;

  // The shard's holes by its own table, or else as far as the index lists them.
  std::span<const format::Hole> holes() const {
    if (scan.tail) return scan.tail->table.holes;
    return expected ? expected->holes : std::span<const format::Hole>();
  }
};

struct ScanObserver {
  RecordVisitor on_record;
  std::function<void(uint64_t bytes)> on_read;
};

ShardCheck CheckShard(const Inventory& inventory, uint32_t number, const ScanObserver& observer);

// Checks a file against its own table.
ShardCheck CheckLoneShard(const system::Volume& volume, const std::string& name, const ScanObserver& observer);

}  // namespace seekless::maintain
