#include "reader/plan/buckets.h"

#include <algorithm>
#include <queue>
#include <tuple>
#include <utility>

#include "reader/plan/batching.h"
#include "reader/plan/sequence.h"
#include "reader/plan/share.h"
#include "seekless/internal/random.h"

namespace seekless::reader {
namespace {

// With drop_last, batches are dropped until the ranks have as many each. Without, some are halved.
uint64_t Evened(uint64_t batches, uint64_t samples, uint64_t world_size, bool drop_last) {
  if (drop_last) return batches / world_size * world_size;
  return std::min((batches + world_size - 1) / world_size * world_size, samples);
}

uint64_t CountBatches(std::span<const uint32_t> bucket_counts, const Stretch& stretch, bool drop_last) {
  uint64_t batches = 0;
  uint64_t samples = 0;
  for (const uint64_t count : bucket_counts) {
    batches += (drop_last ? count : count + stretch.batch_size - 1) / stretch.batch_size;
    samples += count;
  }
  return Evened(batches, samples, stretch.world_size, drop_last);
}

// Weights and repeats fill the buckets differently in each epoch. They get a number that any filling can make.
uint64_t CountWholeEpoch(const Population& population, const PlanSettings& settings, const Stretch& stretch) {
  if (population.weights.empty() && settings.repeats == 1) {
    return CountBatches(population.bucket_counts, stretch, settings.drop_last);
  }
  const uint64_t used = population.bucket_counts.size() - std::ranges::count(population.bucket_counts, 0U);
  const uint64_t most_left_over = used * (stretch.batch_size - 1);
  const uint64_t samples = population.samples;
  const uint64_t places = settings.drop_last ? samples - std::min(samples, most_left_over) + stretch.batch_size - 1
                                             : samples + most_left_over;
  return Evened(places / stretch.batch_size, samples, stretch.world_size, settings.drop_last);
}

// A batch's worth of one bucket's items. It settles how many of them a rank gets, and which.
using Cut = std::span<const uint32_t>;

// It first halves short cuts that are over half full, which spoils no full one, and then the largest.
void HalveUntil(uint64_t count, uint64_t batch_size, std::vector<Cut>& cuts) {
  if (cuts.size() >= count) return;
  std::priority_queue<std::tuple<bool, size_t, size_t>> candidates;
  const auto offer = [&](size_t i) {
    candidates.emplace(cuts[i].size() < batch_size && cuts[i].size() > batch_size / 2, cuts[i].size(), i);
  };
  for (size_t i = 0; i < cuts.size(); ++i) offer(i);
  while (cuts.size() < count) {
    const size_t chosen = std::get<2>(candidates.top());
    candidates.pop();
    const Cut whole = cuts[chosen];
    cuts[chosen] = whole.first(whole.size() / 2);
    cuts.push_back(whole.subspan(whole.size() / 2));
    offer(chosen);
    offer(cuts.size() - 1);
  }
}

// One rank's part of a stretch.
struct Share {
  std::vector<uint32_t> places;  // among the epoch's remaining items, rising
  std::vector<Item> items;       // aligned with `places`
  std::vector<uint32_t> order;   // of delivery, as indices into both
  std::vector<uint32_t> batch_starts{0};

  uint32_t Delivered(uint64_t steps) const { return batch_starts[std::min<uint64_t>(steps, batch_starts.size() - 1)]; }
};

class BucketPlanner : RemainingItems {
 public:
  using RemainingItems::RemainingItems;

  // Cuts the remaining samples for this stretch, and returns the number of batches.
  uint64_t Begin(const Stretch& stretch) {
    stretch_ = stretch;
    by_bucket_.assign(population.bucket_counts.size(), {});
    for (uint32_t i = 0; i < items.size(); ++i) by_bucket_[BucketOf(items[i])].push_back(i);
    std::vector<uint32_t> counts;
    counts.reserve(by_bucket_.size());
    cuts_.clear();
    internal::Random random({kBucketStream, settings.seed, epoch, stretches_done});
    for (const std::vector<uint32_t>& bucket : by_bucket_) {
      counts.push_back(bucket.size());
      AddCuts(bucket, random);
    }
    const uint64_t count = stretches_done == 0 ? CountWholeEpoch(population, settings, stretch)
                                               : CountBatches(counts, stretch, settings.drop_last);
    HalveUntil(count, stretch.batch_size, cuts_);
    // A cut that lies across the border of two ranks goes to the one that has most of it.
    std::ranges::sort(cuts_, {}, [](Cut cut) { return cut[cut.size() / 2]; });
    cuts_.resize(count);
    return count;
  }

  // Takes off what all ranks delivered in the stretch.
  void Complete() {
    std::vector<bool> delivered(items.size());
    for (uint64_t rank = 0; rank < std::min<uint64_t>(stretch_.world_size, cuts_.size()); ++rank) {
      const Share share = ShareOf(rank);
      for (const uint32_t i : std::span(share.order).first(share.Delivered(stretch_.steps))) {
        delivered[share.places[i]] = true;
      }
    }
    EndStretch(delivered);
  }

  Plan Rest(uint64_t rank) const {
    const Share share = ShareOf(rank);
    const uint32_t done = share.Delivered(stretch_.steps);
    Plan plan = PlanToDeliver(share.items, std::span(share.order).subspan(done));
    for (const uint32_t start : share.batch_starts) {
      if (start > done) plan.batch_starts.push_back(start - done);
    }
    MarkLongWaits(plan);
    return plan;
  }

 private:
  size_t BucketOf(const Item& item) const { return population.buckets[item.position]; }

  // With shuffling, the short cut has a random place. At the end, all of them would fall to the last rank.
  void AddCuts(std::span<const uint32_t> bucket, internal::Random& random) {
    const uint64_t full = bucket.size() / stretch_.batch_size;
    const uint64_t left_over = bucket.size() % stretch_.batch_size;
    const uint64_t short_place = settings.shuffle ? random.Below(full + 1) : full;
    for (uint64_t place = 0; place <= full; ++place) {
      const uint64_t size = place == short_place ? left_over : stretch_.batch_size;
      if (size > 0 && (place != short_place || !settings.drop_last)) cuts_.push_back(bucket.first(size));
      bucket = bucket.subspan(size);
    }
  }

  // The rank mixes its items, and each then waits until its bucket has enough for the size of its next cut.
  Share ShareOf(uint64_t rank) const {
    const Batching split{cuts_.size(), stretch_.world_size};
    Share share;
    std::vector<std::vector<uint32_t>> sizes(by_bucket_.size());  // of each bucket's cuts, the last first
    const auto own_cuts = std::span(cuts_).subspan(split.ShareBegin(rank), split.Share(rank));
    for (auto cut = own_cuts.rbegin(); cut != own_cuts.rend(); ++cut) {
      share.places.insert(share.places.end(), cut->begin(), cut->end());
      sizes[BucketOf(items[cut->front()])].push_back(cut->size());
    }
    std::ranges::sort(share.places);
    for (const uint32_t place : share.places) share.items.push_back(items[place]);

    std::vector<std::vector<uint32_t>> waiting(by_bucket_.size());
    // A quarter of the window is left for the wait until a batch is full.
    for (const uint32_t i : DeliveryOrder(share.items, settings.window_bytes - settings.window_bytes / 4, rank)) {
      const size_t bucket = BucketOf(share.items[i]);
      waiting[bucket].push_back(i);
      if (waiting[bucket].size() < sizes[bucket].back()) continue;
      share.order.insert(share.order.end(), waiting[bucket].begin(), waiting[bucket].end());
      share.batch_starts.push_back(share.order.size());
      waiting[bucket].clear();
      sizes[bucket].pop_back();
    }
    return share;
  }

  void MarkLongWaits(Plan& plan) const {
    std::vector<uint64_t> bytes_before{0};
    for (const uint32_t position : plan.reads) {
      bytes_before.push_back(bytes_before.back() + population.record_bytes[position]);
    }
    plan.waits_long.resize(plan.reads.size());
    uint32_t newest = 0;
    for (size_t step = 0; step < plan.batch_count(); ++step) {
      for (const Delivery& delivery : plan.Batch(step)) newest = std::max(newest, delivery.read);
      for (const Delivery& delivery : plan.Batch(step)) {
        plan.waits_long[delivery.read] = bytes_before[newest] - bytes_before[delivery.read] > settings.window_bytes;
      }
    }
  }

  // Begin sets these.
  Stretch stretch_;
  std::vector<std::vector<uint32_t>> by_bucket_;  // rising places in `items`
  std::vector<Cut> cuts_;                         // parts of `by_bucket_`, in the order of reading
};

}  // namespace

Plan PlanBuckets(const Population& population, const PlanSettings& settings, uint64_t epoch,
                 std::span<const Stretch> stretches, uint64_t rank) {
  BucketPlanner planner(population, settings, epoch);
  planner.Begin(stretches.front());
  for (const Stretch& stretch : stretches.subspan(1)) {
    planner.Complete();
    planner.Begin(stretch);
  }
  return planner.Rest(rank);
}

std::vector<uint64_t> CountBucketBatches(const Population& population, const PlanSettings& settings, uint64_t epoch,
                                         std::span<const Stretch> stretches) {
  if (stretches.empty()) return {};
  if (stretches.size() == 1) return {CountWholeEpoch(population, settings, stretches.front())};
  BucketPlanner planner(population, settings, epoch);
  std::vector<uint64_t> counts{planner.Begin(stretches.front())};
  for (const Stretch& stretch : stretches.subspan(1)) {
    planner.Complete();
    counts.push_back(planner.Begin(stretch));
  }
  return counts;
}

}  // namespace seekless::reader
