// Orders that someone else's sampler chooses.
#include "seekless/internal/given_order.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "seekless/internal/random.h"
#include "tests/reader/fixture.h"

namespace seekless::testing {
namespace {

class GivenOrders : public ReaderFixture {
 protected:
  static constexpr int64_t kSamples = 400;

  GivenOrders() {
    volume_kind_ = VolumeKind::kMemory;
    layout_.shard_records.assign(2, kSamples / 2);
    layout_.noise_bytes = [](uint32_t) { return 2000; };
  }

  static std::vector<int64_t> Draw(size_t count, uint64_t seed) {
    internal::Random random({seed});
    std::vector<int64_t> ids(count);
    // A third are one sample, which takes several reads.
    for (int64_t& id : ids) id = random.Below(3) == 0 ? 7 : static_cast<int64_t>(random.Below(kSamples));
    return ids;
  }

  // Checks that the ids are delivered as they are given. It notes how many reads that took, and returns their kind.
  std::string Deliver(const Pack& pack, const std::vector<int64_t>& ids, ReaderOptions options, bool is_arranged) {
    reads_ = 0;
    options.batch_size = 20;
    options.decode = false;
    Reader reader(pack, options);
    std::vector<int64_t> sizes(ids.size() / 20, 20);
    if (ids.size() % 20 > 0) sizes.push_back(static_cast<int64_t>(ids.size() % 20));
    reader.Start({ids, std::vector<int64_t>(ids.size()), sizes, 0, is_arranged});
    std::vector<int64_t> delivered;
    while (const std::optional<Batch> batch = reader.Next()) {
      delivered.insert(delivered.end(), batch->ids().begin(), batch->ids().end());
    }
    EXPECT_EQ(delivered, ids);
    return reader.Stats().reading;
  }

  void UseHardDisk() { memory_->medium = std::make_shared<system::Medium>(system::ReadingStyle{1, 1 << 20, true}); }

  Pack MakeWatchedPack() {
    fs_.before_read = [this](const Path&, uint64_t, size_t) { ++reads_; };
    return MakePack();
  }

  std::atomic<int> reads_ = 0;
};

TEST_F(GivenOrders, AnArrangementHasEachPlaceOnce) {
  const Pack pack = MakePack();
  for (const uint64_t plans : {1, 2, 7, 1000}) {
    const std::vector<int64_t> ids = Draw(700, plans);
    std::vector<int64_t> places = internal::Arrange(pack, ids, 1, 1 << 20, plans);
    std::vector<int64_t> all(ids.size());
    std::iota(all.begin(), all.end(), 0);
    EXPECT_NE(places, all);
    std::sort(places.begin(), places.end());
    EXPECT_EQ(places, all);
  }
}

TEST_F(GivenOrders, TheRunsOfAnArrangedOrderAreFoundWhateverASamplerRepeatsOrLeavesOut) {
  const Pack pack = MakeWatchedPack();
  const uint64_t window_bytes = pack.record_bytes() / 8;
  std::vector<int64_t> ids = pack.Ids();
  std::erase_if(ids, [](int64_t id) { return id % 5 == 0; });
  const std::vector<int64_t> places = internal::Arrange(pack, ids, 1, window_bytes, 1);
  for (const auto& [repeats, stride] : {std::pair(1, 1), std::pair(3, 1), std::pair(3, 2), std::pair(1, 2)}) {
    std::vector<int64_t> order;
    for (size_t i = 0; i < places.size() * repeats; i += stride) order.push_back(ids[places[i / repeats]]);
    EXPECT_EQ(Deliver(pack, order, {.window_bytes = window_bytes, .cache_bytes = 0}, true), "runs");
    EXPECT_LE(reads_, 45);  // a small pack has 32 runs, and one wraps in each shard
  }
}

TEST_F(GivenOrders, AnOrderThatJumpsIsSweptOrSortedOnlyOnASlowDisk) {
  const Pack pack = MakeWatchedPack();
  const std::vector<int64_t> jumping = Draw(700, 1);
  const uint64_t window_bytes = pack.record_bytes() / 8;
  EXPECT_EQ(Deliver(pack, jumping, {.window_bytes = window_bytes}, false), "scattered");
  EXPECT_EQ(internal::CostOfSeeking(pack, jumping, {}), internal::Seeking::kCheap);
  UseHardDisk();
  EXPECT_EQ(Deliver(pack, jumping, {.window_bytes = window_bytes}, false), "swept");
  EXPECT_EQ(internal::CostOfSeeking(pack, jumping, {}), internal::Seeking::kUntilCached);
  EXPECT_EQ(Deliver(pack, jumping, {.window_bytes = window_bytes, .cache_bytes = 0}, false), "seeking");
  EXPECT_LT(reads_, 60);  // each window is read in the stored order, through its gaps
  EXPECT_EQ(internal::CostOfSeeking(pack, jumping, 0), internal::Seeking::kAlways);
  EXPECT_EQ(Deliver(pack, jumping, {.cache_bytes = 0}, false), "runs");  // all of it fits in the window
  EXPECT_EQ(reads_, 2);
}

TEST_F(GivenOrders, RanksThatReadByIdShareTheIdsInOrderAndAStateKnowsItsOrder) {
  const Pack pack = MakePack();
  std::vector<int64_t> delivered;
  for (const int rank : {0, 1, 2}) {
    Reader reader(pack, {.batch_size = 7, .placement = {rank, 3, 3}, .decode = false, .by_id = true});
    for (reader.Start(); const std::optional<Batch> batch = reader.Next();) {
      delivered.insert(delivered.end(), batch->ids().begin(), batch->ids().end());
    }
    EXPECT_THROW(Reader(pack, {.decode = false}).LoadState(reader.SaveState()), UsageError);
    EXPECT_THROW(reader.LoadState(Reader(pack, {.decode = false}).SaveState()), UsageError);
  }
  EXPECT_EQ(delivered, pack.Ids());
}

}  // namespace
}  // namespace seekless::testing
