#include "reader/plan/plan.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "reader/plan/batching.h"
#include "seekless/internal/random.h"

namespace seekless::reader {
namespace {

using internal::Random;
using Batches = std::vector<std::vector<uint32_t>>;

struct PlanCase {
  std::vector<uint32_t> record_bytes;
  std::vector<uint32_t> shard_starts{0};
  std::vector<uint32_t> selected;
  std::vector<uint32_t> weights;
  PlanSettings settings;
  uint64_t epoch = 0;

  Plan PlanFor(const std::vector<Stretch>& stretches, uint64_t rank) const {
    return PlanEpoch({record_bytes, shard_starts, selected, weights}, settings, epoch, stretches, rank);
  }

  Batches BatchesFor(const std::vector<Stretch>& stretches, uint64_t rank) const {
    const Plan plan = PlanFor(stretches, rank);
    Batches batches(plan.batch_count());
    for (size_t step = 0; step < batches.size(); ++step) {
      for (const Delivery& delivery : plan.Batch(step)) batches[step].push_back(plan.reads[delivery.read]);
    }
    return batches;
  }
};

PlanCase EvenCase(uint32_t shards, uint32_t records_per_shard, uint32_t record_bytes, uint64_t window_bytes) {
  PlanCase c;
  c.record_bytes.assign(size_t{shards} * records_per_shard, record_bytes);
  for (uint32_t shard = 1; shard <= shards; ++shard) c.shard_starts.push_back(shard * records_per_shard);
  c.selected.resize(c.record_bytes.size());
  std::iota(c.selected.begin(), c.selected.end(), 0);
  c.settings = {.shuffle = true, .window_bytes = window_bytes};
  return c;
}

PlanCase RandomCase(Random& random) {
  PlanCase c;
  const uint64_t most_records = 1 + random.Below(120);
  for (uint64_t shards = 1 + random.Below(5); shards > 0 || c.record_bytes.empty(); shards -= shards > 0) {
    for (uint64_t n = random.Below(most_records + 1); n > 0; --n) {
      c.record_bytes.push_back(60 + random.Below(random.Below(20) == 0 ? 100000 : 1000));
    }
    c.shard_starts.push_back(c.record_bytes.size());
  }
  const bool subset = random.Below(3) == 0;
  for (uint32_t position = 0; position < c.record_bytes.size(); ++position) {
    if (!subset || position == 0 || random.Below(2) == 0) c.selected.push_back(position);
  }
  c.settings = {.shuffle = random.Below(4) > 0, .seed = random.Next(), .window_bytes = uint64_t{1} << random.Below(24)};
  c.epoch = random.Below(100);
  return c;
}

Stretch RandomStretch(Random& random) { return {1 + random.Below(9), 1 + random.Below(17), 0}; }

void AddTo(std::vector<uint32_t>& all, const Batches& batches, size_t steps = SIZE_MAX) {
  for (size_t step = 0; step < std::min(steps, batches.size()); ++step) {
    all.insert(all.end(), batches[step].begin(), batches[step].end());
  }
}

std::vector<uint32_t> Sorted(std::vector<uint32_t> values) {
  std::sort(values.begin(), values.end());
  return values;
}

std::vector<uint32_t> WholeEpoch(const PlanCase& c, const Stretch& stretch) {
  std::vector<uint32_t> all;
  for (uint64_t rank = 0; rank < stretch.world_size; ++rank) AddTo(all, c.BatchesFor({stretch}, rank));
  return all;
}

TEST(Plan, DeliversEverySampleOnceInEqualCountsOfNonEmptyBatches) {
  for (uint64_t seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    Random random({seed});
    const PlanCase c = RandomCase(random);
    const Stretch stretch = RandomStretch(random);
    const uint64_t samples = c.selected.size();
    const Batching batching{samples, stretch.world_size, stretch.batch_size};
    const bool impossible =
        samples < stretch.world_size || (stretch.batch_size == 1 && samples % stretch.world_size != 0);
    ASSERT_EQ(batching.IsEven(), !impossible);

    std::vector<uint32_t> all;
    std::vector<uint32_t> all_reads;
    for (uint64_t rank = 0; rank < stretch.world_size; ++rank) {
      const Batches batches = c.BatchesFor({stretch}, rank);
      ASSERT_EQ(batches.size(), batching.Count(impossible ? rank : 0));
      for (size_t step = 0; step < batches.size(); ++step) {
        ASSERT_GE(batches[step].size(), step + 2 < batches.size() ? stretch.batch_size : 1);
        ASSERT_LE(batches[step].size(), stretch.batch_size);
      }
      AddTo(all, batches);
      AddTo(all_reads, {c.PlanFor({stretch}, rank).reads});
    }
    ASSERT_EQ(c.settings.shuffle ? Sorted(all) : all, c.selected);
    ASSERT_EQ(Sorted(all_reads), c.selected);
  }
}

TEST(Plan, DropLastGivesFullBatchesOfDistinctSamples) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random({seed});
    PlanCase c = RandomCase(random);
    c.settings.drop_last = true;
    const Stretch stretch = RandomStretch(random);
    const uint64_t steps = c.selected.size() / stretch.world_size / stretch.batch_size;
    for (uint64_t rank = 0; rank < stretch.world_size; ++rank)
      ASSERT_EQ(c.BatchesFor({stretch}, rank).size(), steps) << seed;
    const std::vector<uint32_t> all = WholeEpoch(c, stretch);
    ASSERT_EQ(std::set(all.begin(), all.end()).size(), steps * stretch.world_size * stretch.batch_size) << seed;
  }
}

void MaybeDrawByWeightOrRepeat(PlanCase& c, Random& random) {
  if (!c.settings.shuffle) return;
  if (random.Below(3) == 0) c.settings.repeats = 2 + random.Below(3);
  if (random.Below(3) > 0) return;
  for (size_t i = 0; i < c.record_bytes.size(); ++i) c.weights.push_back(i == 0 ? 1000 : random.Below(1000));
}

TEST(Plan, ResumesAtAnyStepWithTheSameBatches) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random({seed});
    PlanCase c = RandomCase(random);
    c.settings.drop_last = random.Below(4) == 0;
    MaybeDrawByWeightOrRepeat(c, random);
    Stretch stretch = RandomStretch(random);
    const uint64_t rank = random.Below(stretch.world_size);
    const Batches whole = c.BatchesFor({stretch}, rank);
    for (stretch.steps = 0; stretch.steps <= whole.size(); stretch.steps += 1 + (whole.size() - stretch.steps) / 8) {
      ASSERT_EQ(c.BatchesFor({stretch}, rank), Batches(whole.begin() + stretch.steps, whole.end())) << seed;
    }
  }
}

TEST(Plan, SeveralChangesOfWorldAndBatchSizeLeaveExactlyTheUnseenSamples) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Random random({seed});
    PlanCase c = RandomCase(random);
    MaybeDrawByWeightOrRepeat(c, random);
    std::vector<uint32_t> seen;
    std::vector<Stretch> stretches;
    for (int changes = 3; changes >= 0; --changes) {
      stretches.push_back(RandomStretch(random));
      const Batching batching{c.selected.size() - seen.size(), stretches.back().world_size,
                              stretches.back().batch_size};
      const uint64_t steps = changes == 0 ? batching.Count(0) : random.Below(batching.Count(0) + 1);
      for (uint64_t rank = 0; rank < batching.world_size; ++rank) AddTo(seen, c.BatchesFor(stretches, rank), steps);
      stretches.back().steps = steps;
      ASSERT_EQ(batching.Remaining(steps), c.selected.size() - seen.size()) << seed;
    }
    ASSERT_EQ(Sorted(seen), Sorted(WholeEpoch(c, {1, 7}))) << seed;
  }
}

TEST(Plan, NoRecordWaitsForMoreThanAWindowOfReading) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random({seed});
    PlanCase c = RandomCase(random);
    MaybeDrawByWeightOrRepeat(c, random);
    const Plan plan = c.PlanFor({{1, 4}}, 0);
    std::vector<uint64_t> bytes_before{0};
    for (const uint32_t position : plan.reads) bytes_before.push_back(bytes_before.back() + c.record_bytes[position]);
    uint32_t furthest = 0;
    for (const Delivery& delivery : plan.deliveries) {
      furthest = std::max(furthest, delivery.read);
      ASSERT_LE(bytes_before[furthest] - bytes_before[delivery.read], c.settings.window_bytes) << seed;
    }
  }
}

// The stretches of consecutive positions, as (first, count).
std::vector<std::pair<uint32_t, uint32_t>> StretchesOf(const std::vector<uint32_t>& reads) {
  std::vector<std::pair<uint32_t, uint32_t>> stretches;
  for (size_t i = 0; i < reads.size(); ++i) {
    if (i == 0 || reads[i] != reads[i - 1] + 1) stretches.emplace_back(reads[i], 0);
    ++stretches.back().second;
  }
  return stretches;
}

TEST(Plan, ReadsLongRunsThatShiftEveryEpoch) {
  PlanCase c = EvenCase(4, 10000, 110'000, 1 << 30);
  const auto first = StretchesOf(c.PlanFor({{1, 256}}, 0).reads);
  EXPECT_LE(first.size(), 4 * (33 + 1));
  EXPECT_GE(first.size(), 100U);
  c.epoch = 1;
  const std::set starts(first.begin(), first.end());
  for (const auto& stretch : StretchesOf(c.PlanFor({{1, 256}}, 0).reads)) EXPECT_FALSE(starts.contains(stretch));
}

TEST(Plan, AlternatesBetweenHalvesOfThePackAndBetweenOddAndEvenShards) {
  for (const uint32_t shards : {1, 2, 6, 10, 11, 40}) {
    PlanCase c = EvenCase(shards, 48000 / shards, 110'000, 1 << 30);
    for (c.epoch = 0; c.epoch < 5; ++c.epoch) {
      const std::vector<uint32_t> reads = c.PlanFor({{1, 256}}, 0).reads;
      // Any eight runs in a row hold some of each.
      constexpr size_t kStretch = 8 * 305;
      for (size_t begin = 0; begin + kStretch <= reads.size(); begin += 300) {
        const auto share = [&](auto is_counted) {
          return static_cast<double>(std::count_if(&reads[begin], &reads[begin] + kStretch, is_counted)) / kStretch;
        };
        ASSERT_NEAR(share([&](uint32_t position) { return position < reads.size() / 2; }), 0.5, 0.27) << shards;
        if (shards == 1) continue;
        ASSERT_NEAR(share([&](uint32_t position) { return position / (48000 / shards) % 2 == 0; }), 0.5, 0.27)
            << shards;
      }
    }
  }
}

TEST(Plan, WeightsGiveEachSampleItsExpectedCopies) {
  PlanCase c = EvenCase(2, 50, 1000, 20000);
  for (uint32_t position = 0; position < 100; ++position) c.weights.push_back(position % 5 * 1000);
  constexpr int kEpochs = 400;
  std::vector<double> mean(100);
  for (c.epoch = 0; c.epoch < kEpochs; ++c.epoch) {
    const std::vector<uint32_t> all = WholeEpoch(c, {3, 8});
    ASSERT_EQ(all.size(), 100U);
    for (const uint32_t position : all) mean[position] += 1.0 / kEpochs;
  }
  for (uint32_t position = 0; position < 100; ++position) {
    EXPECT_NEAR(mean[position], position % 5 / 2.0, position % 5 % 2 == 0 ? 1e-9 : 0.1) << position;
  }
}

TEST(Plan, AVeryRareSampleIsSpreadOverTheEpochAndTheRanks) {
  PlanCase c = EvenCase(2, 3000, 1000, 120'000);
  c.weights.assign(6000, 1);
  c.weights[100] = c.weights[101] = c.weights[4000] = 666;  // a quarter of all draws
  std::set<std::pair<uint32_t, uint32_t>> draws;
  for (uint64_t rank = 0; rank < 4; ++rank) {
    const Plan plan = c.PlanFor({{4, 100}}, rank);
    for (size_t step = 0; step < plan.batch_count(); ++step) {
      int rare = 0;
      for (const Delivery& delivery : plan.Batch(step)) {
        rare += c.weights[plan.reads[delivery.read]] > 1;
        draws.emplace(plan.reads[delivery.read], delivery.repeat);
      }
      EXPECT_NEAR(rare, 25, 15) << "rank " << rank << ", step " << step;
    }
  }
  EXPECT_EQ(draws.size(), 6000U);
}

TEST(Plan, RepeatsReadAFractionSpreadTheirCopiesAndCoverThePackInTurn) {
  PlanCase c = EvenCase(3, 1000, 1000, 400'000);
  c.settings.repeats = 3;
  std::map<uint32_t, int> copies;
  for (c.epoch = 3; c.epoch < 6; ++c.epoch) {
    const Plan plan = c.PlanFor({{1, 32}}, 0);
    EXPECT_EQ(plan.reads.size(), 1000U);
    std::set<std::pair<uint32_t, uint32_t>> draws;
    for (const Delivery& delivery : plan.deliveries) draws.emplace(delivery.read, delivery.repeat);
    EXPECT_EQ(draws.size(), 3000U);
    for (const std::vector<uint32_t>& batch : c.BatchesFor({{1, 32}}, 0)) {
      EXPECT_EQ(std::set(batch.begin(), batch.end()).size(), batch.size());
      for (const uint32_t position : batch) ++copies[position];
    }
  }
  EXPECT_EQ(copies.size(), 3000U);
  for (const auto& [position, count] : copies) ASSERT_EQ(count, 3) << position;
}

}  // namespace
}  // namespace seekless::reader
