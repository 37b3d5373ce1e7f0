#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "seekless/internal/random.h"
#include "tests/reader/fixture.h"

namespace seekless::testing {
namespace {

using Reading = ReaderFixture;

using ReadingAnyVolume = OnEachVolume<Reading>;
SEEKLESS_TEST_ON_EACH_VOLUME(ReadingAnyVolume);

TEST_P(ReadingAnyVolume, DeliversWhatOrderPromisesUnderRandomSettings) {
  layout_.shard_records = {70, 0, 1, 90};
  layout_.noise_bytes = [](uint32_t id) { return id % 53 == 0 ? 1'200'000 : 1 + id * 997 % 9000; };
  const Pack pack = MakePack();
  for (uint64_t seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    internal::Random random({seed});
    ReaderOptions options{.batch_size = 2 + random.Below(20),
                          .shuffle = random.Below(4) > 0,
                          .seed = seed,
                          .placement = {static_cast<int>(seed % 2), 2},
                          .threads = 1 + static_cast<int>(random.Below(5)),
                          .window_bytes = uint64_t{1} << (10 + random.Below(14)),
                          .cache_bytes = random.Below(3) * 2'500'000,
                          .decode = false};
    if (random.Below(2) == 0) {
      options.indices.emplace();
      for (uint32_t id = 0; id < layout_.size(); id += 1 + random.Below(6)) options.indices->push_back(id);
    }
    if (options.shuffle) options.repeats = 1 + random.Below(2);
    Reader reader(pack, options);
    for (int epoch = 0; epoch < 3; ++epoch) {
      const std::vector<int64_t> promised = reader.Order();
      ASSERT_EQ(ReadEpoch(reader), promised);
    }
  }
}

TEST_P(ReadingAnyVolume, ARecordMayBeLargerThanAReadTheWindowAndTheRanksMemory) {
  layout_.shard_records = {12};
  layout_.noise_bytes = [](uint32_t id) { return id == 5 ? 9'000'000 : 100; };
  const Pack pack = MakePack();
  std::set<int64_t> seen;
  for (int rank = 0; rank < 4; ++rank) {
    Reader reader(pack, {.batch_size = 2, .shuffle = true, .placement = {rank, 4}, .window_bytes = 1, .decode = false});
    for (const int64_t id : ReadEpoch(reader)) seen.insert(id);
  }
  EXPECT_EQ(seen.size(), 12U);
}

TEST_P(ReadingAnyVolume, ReadsEachByteOnceAndOnlyWhatIsLeftAfterAResume) {
  layout_.shard_records = {1000};
  layout_.noise_bytes = [](uint32_t) { return 48'000; };
  const Pack pack = MakePack();
  const ReaderOptions options{
      .batch_size = 10, .shuffle = true, .window_bytes = 6 << 20, .cache_bytes = 0, .decode = false};
  Reader reader(pack, options);
  ReadEpoch(reader);
  const auto whole = static_cast<double>(pack.record_bytes());
  EXPECT_NEAR(reader.Stats().bytes_read / whole, 1.01, 0.01);

  Reader resumed(pack, options);
  resumed.LoadState(reader.SaveState(80));
  EXPECT_EQ(ReadEpoch(resumed).size(), 200U);
  EXPECT_LE(resumed.Stats().bytes_read, whole / 5 + (6 << 20));
}

TEST_P(ReadingAnyVolume, StartsOnTheNextEpochBeforeItIsAskedTo) {
  layout_.shard_records = {640};
  layout_.noise_bytes = [](uint32_t) { return 64'000; };
  std::atomic<uint64_t> bytes_read = 0;
  fs_.before_read = [&](const Path&, uint64_t, size_t bytes) { bytes_read += bytes; };
  Reader reader(MakePack(), {.batch_size = 100, .shuffle = true, .cache_bytes = 0, .decode = false});
  ReadEpoch(reader);
  const uint64_t epoch_bytes = reader.Stats().bytes_read;
  for (int i = 0; i < 3000 && bytes_read < epoch_bytes + 50'000; ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_GE(bytes_read, epoch_bytes + 50'000);
  EXPECT_LE(bytes_read, epoch_bytes * 11 / 10);
}

TEST_F(Reading, ServesTheCachedPrefixFromThePageCache) {
  layout_.shard_records = {200, 200};
  layout_.noise_bytes = [](uint32_t) { return 10'000; };
  const Pack pack = MakePack();
  for (const uint64_t cached_shards : {0, 1, 2}) {
    const uint64_t cache_bytes = cached_shards * (pack.index().manifest().shards[0].bytes + 4096);
    Reader reader(pack, {.batch_size = 50, .shuffle = true, .cache_bytes = cache_bytes, .decode = false});
    ReadEpoch(reader);
    ReadEpoch(reader);
    const ReaderStats stats = reader.Stats();
    EXPECT_NEAR(static_cast<double>(stats.cache_hit_bytes) / stats.bytes_read, cached_shards / 2.0, 0.08);
    EXPECT_EQ(stats.io_mode.ends_with("cached"), cached_shards > 0);
  }
}

TEST_F(Reading, ASubsetThatFitsInTheCacheIsAllCached) {
  layout_.shard_records = {200};
  layout_.noise_bytes = [](uint32_t) { return 50'000; };
  Reader reader(
      MakePack(),
      {.batch_size = 8, .cache_bytes = 2'500'000, .classes = std::vector<std::string>{"class0"}, .decode = false});
  ReadEpoch(reader);
  EXPECT_EQ(ReadEpoch(reader).size(), 40U);
  EXPECT_EQ(reader.Stats().io_mode, "cached");
  EXPECT_LE(reader.Stats().bytes_read, 2'500'000U);
}

TEST_F(Reading, SaysWhenItReadsBuffered) {
  fs_.refuse_direct = true;
  Reader reader(MakePack(), {.batch_size = 8, .cache_bytes = 0, .decode = false});
  EXPECT_EQ(ReadEpoch(reader).size(), layout_.size());
  EXPECT_EQ(reader.Stats().io_mode, "buffered");
}

TEST_F(Reading, ADirectReadThatIsRefusedFallsBackToBuffered) {
  layout_.Write(folder_ / "pack");
  const Path shard = folder_ / "pack" / format::ShardName(0);
  const auto file = system::FileSystem::Default().Open(shard, system::Access::kReadUncached);
  std::vector<uint8_t> misaligned(101);
  ASSERT_EQ(file->ReadAt(3, std::span(misaligned).subspan(1)), 100U);
  EXPECT_TRUE(std::equal(misaligned.begin() + 1, misaligned.end(), ReadFile(shard).begin() + 3));
}

TEST_F(Reading, OpeningTouchesNoShard) {
  const std::filesystem::path path = layout_.Write(folder_ / "pack");
  for (uint32_t shard = 0; shard < 3; ++shard) std::filesystem::remove(path / format::ShardName(shard));
  const Reader reader(Pack(path), {.batch_size = 10, .transform = {transforms::CenterCrop({8, 8})}});
  EXPECT_EQ(reader.size(), 11U);
}

TEST_F(Reading, AStuckDiskBlocksNeitherWaitingNorStopping) {
  // The stuck threads outlive the reader, so they own what they use.
  auto gate = std::make_shared<std::promise<void>>();
  fs_.before_read = [open = gate->get_future().share()](const Path&, uint64_t, size_t bytes) {
    if (bytes > system::kAlignment) open.wait();
  };
  std::weak_ptr<const format::Index> index;
  {
    auto shared = std::make_shared<format::Index>(fs_, layout_.Write(folder_ / "pack"));
    index = shared;
    Reader reader(Pack(shared), {.batch_size = 8, .cache_bytes = 0, .decode = false});
    reader.Start();
    EXPECT_FALSE(reader.Wait(std::chrono::milliseconds(50)));
  }
  gate->set_value();
  while (!index.expired()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace
}  // namespace seekless::testing
