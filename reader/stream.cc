#include "reader/stream.h"

#include <algorithm>
#include <utility>

#include "system/machine.h"

namespace seekless::reader {
namespace {

// Over four runs: enough to keep two disks busy, or one disk while a cached stretch is decoded.
constexpr uint64_t kReadAheadBytes = 144 << 20;
constexpr uint32_t kHugeRecordBytes = 64 << 20;

// Memory is set aside on the index's word, so a huge record must first be seen to fit in its shard.
void CheckHugeRecords(const Selection& selection) {
  const format::Index& index = selection.index();
  for (const uint32_t position : selection.positions()) {
    if (index.record_bytes()[position] < kHugeRecordBytes) continue;
    const format::Location at = index.location(position);
    const std::optional<uint64_t> shard_bytes = index.store().SizeOf(format::ShardName(index.ShardOf(position)));
    if (shard_bytes && at.offset + at.bytes > *shard_bytes) {
      throw index.Damage(position, "the shard is cut short");
    }
  }
}

// The position before which the selected records, with the short gaps between them, fit in `cache_bytes`.
uint32_t CachedEnd(const Selection& selection, uint64_t cache_bytes) {
  uint64_t previous_end = 0;
  for (const uint32_t position : selection.positions()) {
    const format::Location at = selection.index().location(position);
    const uint64_t cost = at.bytes + std::min(at.offset - previous_end, kMaxCachedGapBytes);
    if (cost > cache_bytes) return position;
    cache_bytes -= cost;
    previous_end = at.offset + at.bytes;
  }
  return selection.index().size();
}

ReadAheadSettings SettingsFor(const Selection& selection, const ReaderOptions& options) {
  if (options.on_damage == OnDamage::kRaise) CheckHugeRecords(selection);
  // Shares are equal in samples but not in bytes, and each chunk is rounded to whole blocks.
  constexpr uint64_t kRoundingBytes = 1 << 20;
  const uint64_t mean_share_bytes = selection.bytes() / options.placement.world_size;
  const uint64_t share_bytes = mean_share_bytes + mean_share_bytes / 8 + kRoundingBytes;
  const uint64_t window_bytes = options.shuffle ? options.window_bytes : 0;
  const uint64_t batch_bytes = options.batch_size * selection.mean_record_bytes();
  const uint64_t memory_bytes = std::min(window_bytes + kReadAheadBytes + batch_bytes, share_bytes);

  // A fifth of the spare memory is left for the trainer to grow into.
  const auto default_cache_bytes = [&] {
    const uint64_t spare = system::SpareMemory() / 5 * 4;
    return spare - std::min(spare, memory_bytes * options.placement.local_ranks);
  };
  return {memory_bytes, CachedEnd(selection, options.cache_bytes ? *options.cache_bytes : default_cache_bytes()),
          ThreadCount(options)};
}

}  // namespace

int ThreadCount(const ReaderOptions& options) {
  return options.threads > 0 ? options.threads : system::CoresOfRank(options.placement.local_ranks);
}

Stream::Stream(std::shared_ptr<const Selection> selection, const Output& output, const ReaderOptions& options,
               Schedule first, ReadAhead::WholeEpochPlanner planner)
    : selection_(std::move(selection)),
      read_ahead_(selection_->pack(), SettingsFor(*selection_, options), std::move(first), std::move(planner)),
      pool_({*selection_, output, options, read_ahead_}, ThreadCount(options)) {}

}  // namespace seekless::reader
