// The reader follows what a volume says about how it likes to be read.
#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "tests/reader/fixture.h"

namespace seekless::testing {
namespace {

struct WatchedMedium final : system::Medium {
  using Medium::Medium;

  void TakeTurn(const std::atomic<bool>&, const std::function<uint64_t()>& read) override {
    in_turn = true;
    read();
    in_turn = false;
  }

  std::atomic<bool> in_turn = false;
};

class ReadingStyles : public ReaderFixture {
 protected:
  ReadingStyles() {
    volume_kind_ = VolumeKind::kMemory;
    layout_.shard_records.assign(12, 5);
    layout_.noise_bytes = [](uint32_t) { return 30'000; };
  }

  Reader MakeReader(system::ReadingStyle style, std::optional<std::vector<int64_t>> indices = {}) {
    medium_ = std::make_shared<WatchedMedium>(style);
    memory_->medium = medium_;
    return {MakePack(), {.batch_size = 60, .cache_bytes = 0, .indices = std::move(indices), .decode = false}};
  }

  std::shared_ptr<WatchedMedium> medium_;
};

TEST_F(ReadingStyles, AsManyReadsAreInFlightAsTheMediumAsksFor) {
  constexpr int kParallelReads = 3;
  std::atomic<int> started = 0;
  std::atomic<bool> held = true;
  fs_.before_read = [&](const Path&, uint64_t, size_t) {
    ++started;
    while (held) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  };
  Reader reader = MakeReader({.parallel_reads = kParallelReads});
  reader.Start();
  for (int i = 0; i < 3000 && started < kParallelReads; ++i) reader.Wait(std::chrono::milliseconds(10));
  reader.Wait(std::chrono::milliseconds(50));
  EXPECT_EQ(started, kParallelReads);
  held = false;
  EXPECT_TRUE(reader.Next());
}

TEST_F(ReadingStyles, ReadsHappenWithinTurnsOnlyWhereTheMediumAsksForThem) {
  for (const bool in_turns : {false, true}) {
    std::atomic<int> inside = 0;
    std::atomic<int> outside = 0;
    fs_.before_read = [&](const Path&, uint64_t, size_t) { ++(medium_->in_turn ? inside : outside); };
    {
      Reader reader = MakeReader({.parallel_reads = 1, .in_turns = in_turns});
      EXPECT_EQ(ReadEpoch(reader).size(), 60U);
    }
    EXPECT_EQ(inside > 0, in_turns);
    EXPECT_EQ(outside > 0, !in_turns);
  }
}

TEST_F(ReadingStyles, OnlyGapsThatTheMediumFindsShortAreRead) {
  const auto bytes_read = [&](uint64_t max_gap_bytes) {
    Reader reader = MakeReader({.max_gap_bytes = max_gap_bytes}, std::vector<int64_t>{0, 4});
    ReadEpoch(reader);
    return reader.Stats().bytes_read;
  };
  EXPECT_LT(bytes_read(80'000), 3 * 30'000U);
  EXPECT_GT(bytes_read(100'000), 5 * 30'000U);
}

}  // namespace
}  // namespace seekless::testing
