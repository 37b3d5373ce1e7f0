#include "reader/plan/plan.h"

#include <array>
#include <bit>
#include <numeric>
#include <utility>

#include "reader/plan/batching.h"
#include "reader/plan/sequence.h"
#include "seekless/internal/random.h"
#include "system/invariant.h"

namespace seekless::reader {
namespace {

// The indices of `keys`, stably sorted by the 32 leading bits that keys below `bound` have.
std::vector<uint32_t> OrderByKey(std::vector<uint64_t> keys, uint64_t bound) {
  constexpr int kDigitBits = 11;
  constexpr uint64_t kDigitMask = (1 << kDigitBits) - 1;
  const int dropped_bits = std::max(0, static_cast<int>(std::bit_width(bound)) - 32);
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = keys[i] >> dropped_bits << 32 | i;
  std::vector<uint64_t> sorted(keys.size());
  for (int shift = 32; shift < 64; shift += kDigitBits) {
    std::array<uint32_t, kDigitMask + 1> starts{};
    for (const uint64_t key : keys) ++starts[key >> shift & kDigitMask];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), uint32_t{0});
    for (const uint64_t key : keys) sorted[starts[key >> shift & kDigitMask]++] = key;
    keys.swap(sorted);
  }
  return {keys.begin(), keys.end()};
}

// Orders a share by the bytes read before each sample plus a random offset below the window. So no record stays in
// memory for longer than a window of reading. A sample's copies get offsets at equal distances.
std::vector<uint32_t> MixWithinWindow(std::span<const Item> share, std::span<const uint32_t> record_bytes,
                                      uint64_t window_bytes, internal::Random random) {
  std::vector<uint64_t> keys(share.size());
  uint64_t bytes_before = 0;
  for (size_t first = 0, copies = 0; first < share.size(); first += copies) {
    const uint32_t position = share[first].position;
    for (copies = 1; first + copies < share.size() && share[first + copies].position == position;) ++copies;
    const uint64_t spacing = window_bytes / copies;
    const uint64_t offset = random.Below(spacing);
    for (size_t copy = 0; copy < copies; ++copy) keys[first + copy] = bytes_before + offset + copy * spacing;
    bytes_before += record_bytes[position];
  }
  return OrderByKey(std::move(keys), bytes_before + window_bytes);
}

// Holds the samples that an epoch has still to deliver, and takes stretches off them.
class Planner {
 public:
  Planner(const Population& population, const PlanSettings& settings, uint64_t epoch)
      : population_(population),
        settings_(settings),
        epoch_(epoch),
        items_(EpochSequence(population, settings, epoch)) {}

  void Complete(const Stretch& stretch) {
    const Batching batching = BatchingOf(stretch);
    std::vector<bool> delivered(items_.size());
    for (uint64_t rank = 0; rank < std::min<uint64_t>(stretch.world_size, items_.size()); ++rank) {
      const std::vector<uint32_t> order = DeliveryOrder(batching, rank);
      const uint64_t begin = batching.ShareBegin(rank);
      for (const uint32_t i : std::span(order).first(batching.Delivered(rank, stretch.steps)))
        delivered[begin + i] = true;
    }
    size_t kept = 0;
    for (size_t i = 0; i < items_.size(); ++i) {
      if (!delivered[i]) items_[kept++] = items_[i];
    }
    items_.resize(kept);
    ++stretches_done_;
  }

  Plan Rest(const Stretch& stretch, uint64_t rank) const {
    const Batching batching = BatchingOf(stretch);
    const std::span<const Item> share = ShareOf(batching, rank);
    const std::vector<uint32_t> order = DeliveryOrder(batching, rank);
    const uint64_t done = batching.Delivered(rank, stretch.steps);
    const auto pending = std::span(order).subspan(done, batching.Delivered(rank, batching.Count(rank)) - done);

    Plan plan;
    constexpr uint32_t kNotRead = UINT32_MAX;
    std::vector<uint32_t> read_of(share.size(), kNotRead);
    for (const uint32_t i : pending) read_of[i] = 0;
    for (size_t i = 0; i < share.size(); ++i) {
      if (read_of[i] == kNotRead) continue;
      if (plan.reads.empty() || plan.reads.back() != share[i].position) plan.reads.push_back(share[i].position);
      read_of[i] = plan.reads.size() - 1;
    }
    plan.deliveries.reserve(pending.size());
    for (const uint32_t i : pending) plan.deliveries.push_back({read_of[i], share[i].repeat});
    for (uint64_t step = stretch.steps; step < batching.Count(rank); ++step) {
      plan.batch_starts.push_back(batching.Delivered(rank, step + 1) - done);
    }
    return plan;
  }

 private:
  Batching BatchingOf(const Stretch& stretch) const {
    return {items_.size(), stretch.world_size, stretch.batch_size, settings_.drop_last};
  }

  std::span<const Item> ShareOf(const Batching& batching, uint64_t rank) const {
    return std::span(items_).subspan(batching.ShareBegin(rank), batching.Share(rank));
  }

  // Indices into the rank's share.
  std::vector<uint32_t> DeliveryOrder(const Batching& batching, uint64_t rank) const {
    if (settings_.shuffle) {
      return MixWithinWindow(ShareOf(batching, rank), population_.record_bytes, settings_.window_bytes,
                             internal::Random({kWindowStream, settings_.seed, epoch_, stretches_done_, rank}));
    }
    std::vector<uint32_t> order(batching.Share(rank));
    std::iota(order.begin(), order.end(), 0);
    return order;
  }

  const Population& population_;
  const PlanSettings& settings_;
  uint64_t epoch_;
  std::vector<Item> items_;
  uint64_t stretches_done_ = 0;
};

}  // namespace

Plan PlanEpoch(const Population& population, const PlanSettings& settings, uint64_t epoch,
               std::span<const Stretch> stretches, uint64_t rank) {
  SEEKLESS_ASSERT(!stretches.empty());
  Planner planner(population, settings, epoch);
  for (const Stretch& stretch : stretches.first(stretches.size() - 1)) planner.Complete(stretch);
  return planner.Rest(stretches.back(), rank);
}

std::vector<Plan> PlanAllRanks(const Population& population, const PlanSettings& settings, uint64_t world_size) {
  const Planner planner(population, settings, 0);
  std::vector<Plan> plans;
  plans.reserve(world_size);
  for (uint64_t rank = 0; rank < world_size; ++rank)
    plans.push_back(planner.Rest({world_size, population.samples}, rank));
  return plans;
}

}  // namespace seekless::reader
