// Checks every checksum of a pack.
#pragma once

#include <functional>

#include "format/verify/catalog.h"
#include "format/verify/shard_check.h"
#include "seekless/verify.h"

namespace seekless::format {

struct CheckObserver {
  RecordVisitor on_record;                    // each intact record of the pack, wherever it lies
  std::function<void(ShardCheck&)> on_shard;  // after its records; may add problems
  BytesProgress on_progress;
};

// Adds to the report's `lost` and `rejected`.
void CountHoles(std::span<const Hole> holes, VerifyReport& report);

VerifyReport CheckPack(const Catalog& catalog, const CheckObserver& observer = {});

// Checks one shard file without its pack.
VerifyReport CheckShardFile(FileSystem& fs, const Path& path, const CheckObserver& observer = {});

}  // namespace seekless::format
