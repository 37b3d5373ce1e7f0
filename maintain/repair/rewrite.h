// Writes a shard anew, as its plan says.
#pragma once

#include <cstdint>
#include <functional>

#include "maintain/repair/plan.h"
#include "maintain/verify/inventory.h"
#include "system/file.h"

namespace seekless::maintain {

struct RewriteInputs {
  const system::File* spool = nullptr;
  // Sorts the samples of a shard as the converter did. Needed only for those that were restored unlisted.
  std::function<uint32_t(uint32_t id)> order_of;
  std::function<void(uint64_t bytes)> on_written;
};

// Writes and syncs `out`. Records that the old shard holds keep their offsets, with zeros in the place of lost ones,
// so the old index serves until the new one is committed. Where nothing is lost, the bytes are the original ones.
format::ShardSummary RewriteShard(system::FileSystem& fs, const Inventory& inventory, uint32_t number,
                                  const ShardPlan& plan, const RewriteInputs& inputs, const Path& out);

}  // namespace seekless::maintain
