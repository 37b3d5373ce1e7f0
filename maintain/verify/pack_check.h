// Checks every checksum of a pack.
#pragma once

#include <functional>

#include "maintain/verify/inventory.h"
#include "maintain/verify/shard_check.h"
#include "seekless/verify.h"

namespace seekless::maintain {

struct CheckObserver {
  RecordVisitor on_record;                    // each intact record of the pack, wherever it lies
  std::function<void(ShardCheck&)> on_shard;  // after its records; may add problems
  BytesProgress on_progress;
};

// Adds to the report's `lost` and `rejected`.
void CountHoles(std::span<const format::Hole> holes, VerifyReport& report);

VerifyReport CheckPack(const Inventory& inventory, const CheckObserver& observer = {});

// Checks one shard file without its pack.
VerifyReport CheckShardFile(const system::Volume& volume, const std::string& name, const CheckObserver& observer = {});

}  // namespace seekless::maintain
