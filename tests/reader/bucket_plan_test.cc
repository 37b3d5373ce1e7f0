#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "reader/plan/buckets.h"
#include "reader/plan/plan.h"
#include "reader/plan/sequence.h"
#include "seekless/internal/random.h"

namespace seekless::reader {
namespace {

using internal::Random;
using Copy = std::pair<uint32_t, uint32_t>;  // a position and a repeat
using BatchesOfCopies = std::vector<std::vector<Copy>>;

struct BucketCase {
  std::vector<uint32_t> record_bytes;
  std::vector<uint32_t> shard_starts;
  std::vector<uint32_t> selected;
  std::vector<uint32_t> weights;
  std::vector<uint16_t> buckets;
  std::vector<uint32_t> bucket_counts;
  PlanSettings settings;
  uint64_t epoch = 0;

  // Each of `shares` is a bucket's chance, in proportion.
  BucketCase(uint32_t samples, const std::vector<uint64_t>& shares, Random& random)
      : shard_starts{0, samples / 3, samples}, selected(samples), bucket_counts(shares.size()) {
    std::iota(selected.begin(), selected.end(), 0);
    const uint64_t total = std::accumulate(shares.begin(), shares.end(), uint64_t{0});
    while (buckets.size() < samples) {
      uint16_t bucket = 0;
      for (uint64_t draw = random.Below(total); draw >= shares[bucket];) draw -= shares[bucket++];
      buckets.push_back(bucket);
      ++bucket_counts[bucket];
      record_bytes.push_back(500 + random.Below(1000));
    }
  }

  Population population() const {
    return {.record_bytes = record_bytes,
            .shard_starts = shard_starts,
            .selected = selected,
            .weights = weights,
            .buckets = buckets,
            .bucket_counts = bucket_counts};
  }

  BatchesOfCopies BatchesFor(const std::vector<Stretch>& stretches, uint64_t rank) const {
    const Plan plan = PlanEpoch(population(), settings, epoch, stretches, rank);
    BatchesOfCopies batches(plan.batch_count());
    for (size_t step = 0; step < batches.size(); ++step) {
      for (const Delivery& each : plan.Batch(step)) batches[step].emplace_back(plan.reads[each.read], each.repeat);
    }
    return batches;
  }
};

BucketCase RandomBucketCase(Random& random) {
  std::vector<uint64_t> shares{1};
  for (uint64_t more = random.Below(9); more > 0; --more) {
    const uint64_t scale = random.Below(4);
    shares.push_back(scale * random.Below(30));
  }
  BucketCase c(1 + random.Below(random.Below(3) == 0 ? 20 : 300), shares, random);
  c.settings = {.shuffle = random.Below(4) > 0,
                .drop_last = random.Below(3) == 0,
                .seed = random.Next(),
                .window_bytes = 1 + random.Below(100000)};
  c.epoch = random.Below(5);
  if (c.settings.shuffle && random.Below(4) == 0) c.settings.repeats = 2 + random.Below(3);
  if (c.settings.shuffle && random.Below(4) == 0) {
    while (c.weights.size() < c.selected.size()) c.weights.push_back(1 + random.Below(random.Below(9) == 0 ? 500 : 5));
  }
  return c;
}

// The shares of SDXL's nine buckets among photographs, in thousandths.
const std::vector<uint64_t> kPhotographs = {2, 10, 75, 105, 95, 440, 245, 20, 8};

TEST(BucketPlan, EverySampleComesOnceInEqualStepsAcrossAnyRestarts) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random({seed});
    const BucketCase c = RandomBucketCase(random);
    std::set<Copy> left;
    for (const Item& item : EpochSequence(c.population(), c.settings, c.epoch))
      left.emplace(item.position, item.repeat);

    std::vector<Stretch> stretches;
    for (uint64_t restarts = random.Below(4);; --restarts) {
      stretches.push_back({1 + random.Below(9), 1 + random.Below(12)});
      const auto [world_size, batch_size, no_steps] = stretches.back();
      const uint64_t total = CountBucketBatches(c.population(), c.settings, c.epoch, stretches).back();
      // Ranks may differ only where every sample is a batch already.
      if (total % world_size != 0) {
        ASSERT_EQ(total, left.size());
      }
      const uint64_t steps = restarts == 0 ? total : random.Below(total / world_size + 1);
      std::vector<Stretch> resumed = stretches;
      resumed.back().steps = steps;
      for (uint64_t rank = 0; rank < world_size; ++rank) {
        const BatchesOfCopies batches = c.BatchesFor(stretches, rank);
        ASSERT_EQ(batches.size(), total / world_size + (rank < total % world_size));
        const auto done = batches.begin() + std::min<int64_t>(steps, std::ssize(batches));
        ASSERT_EQ(c.BatchesFor(resumed, rank), BatchesOfCopies(done, batches.end()));
        for (const std::vector<Copy>& batch : std::span(batches.begin(), done)) {
          ASSERT_GE(batch.size(), c.settings.drop_last ? batch_size : 1);
          ASSERT_LE(batch.size(), batch_size);
          for (const Copy& copy : batch) {
            ASSERT_EQ(c.buckets[copy.first], c.buckets[batch[0].first]);
            ASSERT_EQ(left.erase(copy), 1U);
          }
        }
      }
      stretches = resumed;
      if (restarts > 0) continue;
      ASSERT_LE(left.size(), c.settings.drop_last ? (c.bucket_counts.size() + world_size) * batch_size : 0);
      break;
    }
  }
}

TEST(BucketPlan, NearlyAllBatchesAreFullAndRareBucketsAreNotDropped) {
  Random random({1});
  BucketCase c(12000, kPhotographs, random);
  c.settings = {.shuffle = true, .window_bytes = 50 * 16 * 1000};
  for (const uint64_t world_size : {1, 8}) {
    for (const bool drop_last : {false, true}) {
      c.settings.drop_last = drop_last;
      std::map<size_t, size_t> by_size;
      std::set<uint16_t> buckets;
      size_t count = 0;
      for (uint64_t rank = 0; rank < world_size; ++rank) {
        for (const std::vector<Copy>& batch : c.BatchesFor({{world_size, 16}}, rank)) {
          ++by_size[batch.size()];
          ++count;
          buckets.insert(c.buckets[batch[0].first]);
        }
      }
      EXPECT_GE(by_size[16] * 100, count * 95);
      EXPECT_EQ(buckets.size(), kPhotographs.size());
    }
  }
}

TEST(BucketPlan, OnlyAFewRecordsStayLongerThanAWindow) {
  Random random({2});
  BucketCase c(12000, kPhotographs, random);
  c.settings = {.shuffle = true, .window_bytes = 50 * 16 * 1000};
  const Stretch whole{1, 16};
  const Plan plan = PlanEpoch(c.population(), c.settings, 0, {&whole, 1}, 0);
  ASSERT_EQ(plan.reads.size(), c.selected.size());
  std::set<uint32_t> held;  // of those that do not wait long
  size_t waiting = 0;
  for (uint32_t step = 0, read = 0; step < plan.batch_count(); ++step) {
    for (const Delivery& delivery : plan.Batch(step)) {
      for (; read <= delivery.read; ++read) waiting += plan.waits_long[read] || !held.insert(read).second;
    }
    const auto span = std::span(plan.reads).first(read - 1).subspan(held.empty() ? read - 1 : *held.begin());
    const auto add_bytes = [&](uint64_t sum, uint32_t position) { return sum + c.record_bytes[position]; };
    ASSERT_LE(std::accumulate(span.begin(), span.end(), uint64_t{0}, add_bytes), c.settings.window_bytes);
    ASSERT_LE(waiting, kPhotographs.size() * 16);
    for (const Delivery& delivery : plan.Batch(step)) waiting -= held.erase(delivery.read) == 0;
  }
}

// Saved states rely on the exact plan.
TEST(BucketPlan, IsAsItWasReleased) {
  uint64_t digest = 0;
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Random random({seed});
    const BucketCase c = RandomBucketCase(random);
    for (const std::vector<Copy>& batch : c.BatchesFor({{3, 4, 2}, {2, 5, 0}}, 1)) {
      for (const Copy& copy : batch) digest = Random({digest, batch.size(), copy.first, copy.second}).Next();
    }
  }
  EXPECT_EQ(digest, 4933347076850135353U);
}

}  // namespace
}  // namespace seekless::reader
