#include "reader/stream.h"

#include <algorithm>
#include <utility>

#include "system/machine.h"

namespace seekless::reader {
namespace {

constexpr uint32_t kHugeRecordBytes = 64 << 20;

// Memory is set aside on the index's word, so a huge record must first be seen to fit in its shard.
void CheckHugeRecords(const Selection& selection) {
  const format::Index& index = selection.index();
  for (const uint32_t position : selection.positions()) {
    if (index.record_bytes()[position] < kHugeRecordBytes) continue;
    const format::Location at = index.location(position);
    const std::optional<uint64_t> shard_bytes = index.volume().SizeOf(format::ShardName(index.ShardOf(position)));
    if (shard_bytes && at.offset + at.bytes > *shard_bytes) {
      throw index.Damage(position, "the shard is cut short");
    }
  }
}

const Pack& CheckedPack(const Selection& selection, const ReaderOptions& options) {
  if (options.on_damage == OnDamage::kRaise) CheckHugeRecords(selection);
  return selection.pack();
}

}  // namespace

int ThreadCount(const ReaderOptions& options) {
  return options.threads > 0 ? options.threads : system::CoresOfRank(options.placement.local_ranks);
}

Stream::Stream(std::shared_ptr<const Selection> selection, const Output& output, const ReaderOptions& options,
               const Access& access, Plan first, uint64_t epoch, ReadAhead::WholeEpochPlanner planner)
    : selection_(std::move(selection)),
      leads_on_(planner != nullptr),
      read_ahead_(
          CheckedPack(*selection_, options), access, ThreadCount(options),
          Schedule(selection_->index(), std::move(first), epoch,
                   access.reading == Reading::kRuns ? access.shared_gap_bytes : 0),
          leads_on_ ? std::move(planner) : [](uint64_t) { return Plan(); }),
      pool_({*selection_, output, options, read_ahead_, access.leaves_cached}, ThreadCount(options)) {}

}  // namespace seekless::reader
