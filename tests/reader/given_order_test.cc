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
    store_kind_ = StoreKind::kMemory;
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

  // Checks that the ids are delivered as they are given, and returns how many reads that took.
  int Deliver(const Pack& pack, const std::vector<int64_t>& ids, const std::vector<int64_t>& read_keys) {
    reads_ = 0;
    Reader reader(pack, {.batch_size = ids.size(), .shuffle = true, .cache_bytes = 0, .decode = false});
    const auto count = static_cast<int64_t>(ids.size());
    reader.Start({ids, read_keys, std::vector<int64_t>(count), {1, count - 1}});
    std::vector<int64_t> delivered;
    while (const std::optional<Batch> batch = reader.Next()) {
      delivered.insert(delivered.end(), batch->ids().begin(), batch->ids().end());
    }
    EXPECT_EQ(delivered, ids);
    return reads_;
  }

  Pack MakeWatchedPack() {
    fs_.before_read = [this](const Path&, uint64_t, size_t) { ++reads_; };
    return MakePack();
  }

  std::atomic<int> reads_ = 0;
};

TEST_F(GivenOrders, TheRanksShareEachPlaceOnce) {
  const Pack pack = MakePack();
  for (const int ranks : {1, 2, 7}) {
    const std::vector<int64_t> ids = Draw(700, ranks);
    std::vector<int64_t> places;
    for (int rank = 0; rank < ranks; ++rank) {
      const internal::Arrangement share = internal::Arrange(pack, ids, 1, 1 << 20, {rank, ranks});
      EXPECT_EQ(share.places.size(), ids.size() / ranks);
      places.insert(places.end(), share.places.begin(), share.places.end());
    }
    std::vector<int64_t> all(ids.size());
    std::iota(all.begin(), all.end(), 0);
    EXPECT_NE(places, all);
    std::sort(places.begin(), places.end());
    EXPECT_EQ(places, all);
  }
}

TEST_F(GivenOrders, AnArrangedOrderIsReadInRuns) {
  const Pack pack = MakeWatchedPack();
  std::vector<int64_t> ids = pack.Ids();
  std::erase_if(ids, [](int64_t id) { return id % 5 == 0; });
  const internal::Arrangement share = internal::Arrange(pack, ids, 1, 1 << 30, {});
  std::vector<int64_t> arranged;
  arranged.reserve(ids.size());
  for (const int64_t place : share.places) arranged.push_back(ids[place]);
  EXPECT_LE(Deliver(pack, arranged, share.read_keys), 36);  // a small pack has 32 runs, and one wraps in each shard
}

TEST_F(GivenOrders, AnExactOrderTakesFewerReadsInLargerGroups) {
  const Pack pack = MakeWatchedPack();
  const std::vector<int64_t> ids = Draw(700, 1);
  EXPECT_GT(Deliver(pack, ids, internal::SortedReadKeys(pack, ids, 1)), 300);
  EXPECT_EQ(Deliver(pack, ids, internal::SortedReadKeys(pack, ids, 1 << 30)), 2);
}

TEST_F(GivenOrders, OnlyAnOrderThatJumpsOnAHardDiskIsCostly) {
  const Pack pack = MakePack();
  const std::vector<int64_t> jumping = Draw(700, 1);
  EXPECT_EQ(internal::CostOfSeeking(pack, jumping), internal::Seeking::kCheap);
  memory_->medium = std::make_shared<system::Medium>(system::ReadingStyle{.in_turns = true});
  EXPECT_EQ(internal::CostOfSeeking(pack, jumping), internal::Seeking::kUntilCached);
  EXPECT_EQ(internal::CostOfSeeking(pack, Reader(pack, {.decode = false}).Order()), internal::Seeking::kCheap);
}

}  // namespace
}  // namespace seekless::testing
