#include "reader/plan/plan.h"

#include <algorithm>

#include "reader/plan/batching.h"
#include "reader/plan/buckets.h"
#include "reader/plan/sequence.h"
#include "reader/plan/share.h"
#include "system/invariant.h"

namespace seekless::reader {
namespace {

class Planner : RemainingItems {
 public:
  using RemainingItems::RemainingItems;

  void Complete(const Stretch& stretch) {
    const Batching batching = BatchingOf(stretch);
    std::vector<bool> delivered(items.size());
    for (uint64_t rank = 0; rank < std::min<uint64_t>(stretch.world_size, items.size()); ++rank) {
      const std::vector<uint32_t> order = DeliveryOrder(ShareOf(batching, rank), settings.window_bytes, rank);
      const uint64_t begin = batching.ShareBegin(rank);
      for (const uint32_t i : std::span(order).first(batching.Delivered(rank, stretch.steps)))
        delivered[begin + i] = true;
    }
    EndStretch(delivered);
  }

  Plan Rest(const Stretch& stretch, uint64_t rank) const {
    const Batching batching = BatchingOf(stretch);
    const std::span<const Item> share = ShareOf(batching, rank);
    const std::vector<uint32_t> order = DeliveryOrder(share, settings.window_bytes, rank);
    const uint64_t done = batching.Delivered(rank, stretch.steps);
    const auto pending = std::span(order).subspan(done, batching.Delivered(rank, batching.Count(rank)) - done);

    Plan plan = PlanToDeliver(share, pending);
    for (uint64_t step = stretch.steps; step < batching.Count(rank); ++step) {
      plan.batch_starts.push_back(batching.Delivered(rank, step + 1) - done);
    }
    return plan;
  }

 private:
  Batching BatchingOf(const Stretch& stretch) const {
    return {items.size(), stretch.world_size, stretch.batch_size, settings.drop_last};
  }

  std::span<const Item> ShareOf(const Batching& batching, uint64_t rank) const {
    return std::span(items).subspan(batching.ShareBegin(rank), batching.Share(rank));
  }
};

}  // namespace

Plan PlanEpoch(const Population& population, const PlanSettings& settings, uint64_t epoch,
               std::span<const Stretch> stretches, uint64_t rank) {
  SEEKLESS_ASSERT(!stretches.empty());
  if (!population.buckets.empty()) return PlanBuckets(population, settings, epoch, stretches, rank);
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
