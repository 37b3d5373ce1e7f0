#include "reader/io/access.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "reader/io/schedule.h"
#include "reader/plan/read_order.h"
#include "reader/plan/sequence.h"
#include "seekless/internal/given_order.h"
#include "system/disk.h"
#include "system/machine.h"

namespace seekless::reader {
namespace {

// Over four runs: enough to keep two disks busy, or one disk while a cached stretch is decoded.
constexpr uint64_t kReadAheadBytes = 144 << 20;
// Where seeking is cheap, reads are sorted only this far, so that the first batch comes at once.
constexpr uint64_t kSmallGroupBytes = 8 << 20;
constexpr uint64_t kMostWindowsHeld = 4;  // by a rank whose sampler draws on several plans at once
constexpr size_t kProbedRecords = 64;

// The position before which the records at `positions`, with the gaps that are read too, fit in `cache_bytes`.
uint32_t CachedEnd(const format::Index& index, std::span<const uint32_t> positions, uint64_t cache_bytes,
                   uint64_t shared_gap_bytes = 0) {
  uint64_t previous_end = 0;
  for (const uint32_t position : positions) {
    const format::Location at = index.location(position);
    const uint64_t cost = at.bytes + std::min(at.offset - previous_end, std::max(shared_gap_bytes, kMaxCachedGapBytes));
    if (cost > cache_bytes) return position;
    cache_bytes -= cost;
    previous_end = at.offset + at.bytes;
  }
  return index.size();
}

// By default, a fifth of the spare memory is left for the trainer to grow into.
uint64_t CacheBytes(std::optional<uint64_t> given, uint64_t windows_bytes) {
  if (given) return *given;
  const uint64_t spare = system::SpareMemory() / 5 * 4;
  return spare - std::min(spare, windows_bytes);
}

Access AccessWith(const Selection& selection, const ReaderOptions& options, Reading reading, uint64_t held_bytes,
                  bool is_shared) {
  // Shares are equal in samples but not in bytes, and each chunk is rounded to whole blocks.
  constexpr uint64_t kRoundingBytes = 1 << 20;
  const uint64_t mean_share_bytes = selection.bytes() / options.placement.world_size;
  const uint64_t share_bytes = mean_share_bytes + mean_share_bytes / 8 + kRoundingBytes;
  const uint64_t batch_bytes = options.batch_size * selection.mean_record_bytes();
  const uint64_t memory_bytes = std::min(held_bytes + kReadAheadBytes + batch_bytes, share_bytes);
  const uint64_t cache_bytes = CacheBytes(options.cache_bytes, memory_bytes * options.placement.local_ranks);
  const format::Index& index = selection.index();
  const uint64_t gap_bytes = is_shared && !index.volume().IsRemote() ? options.placement.local_ranks * kMaxGapBytes : 0;
  return {reading, memory_bytes, CachedEnd(index, selection.positions(), cache_bytes, gap_bytes), gap_bytes};
}

bool FitsInACache(const format::Index& index, std::span<const uint32_t> positions, uint32_t cached_end) {
  if (!index.volume().IsRemote() && cached_end == index.size()) return true;
  return CachedEnd(index, positions, index.volume().CacheDirBytes()) == index.size();
}

// Whether more than a few of the records would have to come from a server, or from a disk that is slow to answer. A
// virtual or a network disk may deny that it has a head to move, so its reads are timed.
bool ComeFromSlowMedium(const format::Index& index, std::span<const uint32_t> positions) {
  const std::unique_ptr<system::VolumeClient> client = index.volume().Connect();
  const system::Medium* timed = nullptr;
  bool timed_is_slow = false;
  size_t misses = 0;
  for (size_t probe = 0; probe < kProbedRecords && misses <= kProbedRecords / 16; ++probe) {
    const uint32_t position = positions[probe * positions.size() / kProbedRecords];
    const format::Location at = index.location(position);
    const std::string shard = format::ShardName(index.ShardOf(position));
    try {
      const auto file = client->Get(shard, system::Caching::kKeep);
      if (client->IsInCacheDir(shard, at.offset, at.offset + at.bytes) ||
          file->cache().ResidencyOf(at.offset, at.offset + at.bytes) == system::Residency::kWhole) {
        continue;
      }
      const system::Medium& medium = client->MediumOf(shard);
      const bool is_known_slow = medium.style().in_turns || medium.style().is_remote;
      if (!is_known_slow && std::exchange(timed, &medium) != &medium) {
        timed_is_slow = system::RandomReadsAreSlow(*client->Get(shard, system::Caching::kBypass));
      }
      misses += is_known_slow || timed_is_slow;
    } catch (const IoError&) {
      // The read that needs this record will report it.
    }
  }
  return misses > kProbedRecords / 16;
}

bool AreLong(const RunsFound& runs, const Plan& plan, uint64_t mean_record_bytes) {
  constexpr uint64_t kHarmlessJumps = 64;
  constexpr uint64_t kBytesWorthAJump = 4 << 20;
  const uint64_t records_worth_a_jump = std::clamp<uint64_t>(kBytesWorthAJump / mean_record_bytes, 1, 8);
  return runs.jumps <= kHarmlessJumps + plan.reads.size() / records_worth_a_jump;
}

}  // namespace

std::string_view NameOf(Reading reading) {
  constexpr std::string_view kNames[] = {"runs", "swept", "scattered", "seeking"};
  return kNames[static_cast<int>(reading)];
}

Access AccessForPlan(const Selection& selection, const ReaderOptions& options) {
  const bool holds_window = options.shuffle || !options.buckets.empty();
  Access access = AccessWith(selection, options, Reading::kRuns, holds_window ? options.window_bytes : 0, false);
  // Each bucket may be nearly a batch into its wait, and with a small window most of what is read ahead waits too.
  const uint64_t waiting_samples = std::min(options.buckets.size() * options.batch_size, selection.positions().size());
  access.waiting_bytes = waiting_samples * selection.mean_record_bytes() + access.memory_bytes;
  return access;
}

Access AccessForOrder(const Selection& selection, const ReaderOptions& options, bool is_arranged, bool is_shared,
                      Plan& plan) {
  const format::Index& index = selection.index();
  const uint64_t window_bytes = options.window_bytes;
  if (!is_shared && std::ranges::adjacent_find(plan.reads, std::greater_equal()) == plan.reads.end()) {
    return AccessWith(selection, options, Reading::kRuns, 0, false);
  }
  const bool is_slow = ComeFromSlowMedium(index, selection.positions());
  if (is_arranged || is_slow) {
    // A rank that shares its reads gets only a part of each window.
    const RunsFound runs = ReadInRuns(index, is_arranged && !is_shared ? window_bytes : 0, plan);
    const uint64_t most_bytes = is_arranged ? kMostWindowsHeld * window_bytes + kReadAheadBytes : window_bytes;
    if (runs.held_bytes <= most_bytes && AreLong(runs, plan, selection.mean_record_bytes())) {
      // The newest run is a part of the read-ahead.
      const uint64_t held_bytes = runs.held_bytes - std::min(runs.held_bytes, kRunBytes);
      return AccessWith(selection, options, Reading::kRuns, held_bytes, is_shared);
    }
  }
  const Access swept = AccessWith(selection, options, Reading::kSwept, 0, is_shared);
  if (is_slow && !FitsInACache(index, selection.positions(), swept.cached_end)) {
    ReadSorted(index, window_bytes, plan);
    return AccessWith(selection, options, Reading::kSeeking, window_bytes, false);
  }
  ReadSorted(index, kSmallGroupBytes, plan);
  return is_slow ? swept : AccessWith(selection, options, Reading::kScattered, 0, false);
}

}  // namespace seekless::reader

namespace seekless::internal {

Seeking CostOfSeeking(const Pack& pack, std::span<const int64_t> ids, std::optional<uint64_t> cache_bytes) {
  const format::Index& index = pack.index();
  std::vector<uint32_t> positions;
  positions.reserve(ids.size());
  for (const int64_t id : ids) positions.push_back(index.PositionOf(id));
  std::sort(positions.begin(), positions.end());
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  if (positions.empty() || !reader::ComeFromSlowMedium(index, positions)) return Seeking::kCheap;
  const uint32_t cached_end = reader::CachedEnd(index, positions, reader::CacheBytes(cache_bytes, 0));
  return reader::FitsInACache(index, positions, cached_end) ? Seeking::kUntilCached : Seeking::kAlways;
}

}  // namespace seekless::internal
