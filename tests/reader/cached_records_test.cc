// Records that the page cache holds, which the decoding threads fetch one at a time.
#include <gmock/gmock.h>

#include <atomic>
#include <cerrno>
#include <set>

#include "seekless/internal/given_order.h"
#include "tests/reader/fixture.h"

namespace seekless::testing {
namespace {

class CachedReading : public ReaderFixture {
 protected:
  static constexpr size_t kFileBytes = 20'000;

  void SetUp() override {
    layout_.shard_records = {60};
    layout_.noise_bytes = [](uint32_t) { return kFileBytes; };
    fs_.before_read = [this](const Path& path, uint64_t offset, size_t bytes) { on_read_(path, offset, bytes); };
    pack_ = MakePack();
    shard_ = pack_->index().ShardPath(0);
    ReadFile(shard_);
    const auto file = system::FileSystem::Default().Open(shard_, system::Access::kRead);
    if (!file->disk().local || file->cache().ResidencyOf(0, file->Size()) != system::Residency::kWhole) {
      GTEST_SKIP() << "the temporary folder is not local, or not cached";
    }
  }

  Reader MakeReader(OnDamage on_damage = OnDamage::kRaise) {
    return {*pack_,
            {.batch_size = 6,
             .threads = 1,
             .cache_bytes = 1 << 30,
             .decode = false,
             .on_damage = on_damage,
             .on_warning = [this](const std::string& text) { warnings_.push_back(text); }}};
  }

  std::function<void(const Path&, uint64_t, size_t)> on_read_;
  std::optional<Pack> pack_;
  Path shard_;
  std::vector<std::string> warnings_;
};

TEST_F(CachedReading, EachRecordIsReadAloneAndOnce) {
  std::multiset<uint64_t> offsets;
  on_read_ = [&](const Path&, uint64_t offset, size_t bytes) {
    offsets.insert(offset);
    EXPECT_LT(bytes, 2 * kFileBytes);
  };
  Reader reader = MakeReader();
  EXPECT_EQ(ReadEpoch(reader).size(), 60U);
  EXPECT_EQ(reader.Stats().cache_hit_bytes, pack_->record_bytes());
  reader.Stop();
  EXPECT_EQ(offsets.size(), 60U);
  EXPECT_EQ(std::set(offsets.begin(), offsets.end()).size(), 60U);
}

TEST_F(CachedReading, AnErrorThatPassesIsRetried) {
  std::atomic<int> failures = 2;
  on_read_ = [&](const Path& path, uint64_t, size_t) {
    if (failures-- > 0) system::ThrowIoError("read", path, EIO);
  };
  Reader reader = MakeReader();
  EXPECT_EQ(ReadEpoch(reader).size(), 60U);
  EXPECT_EQ(reader.Stats().read_retries, 2U);
}

TEST_F(CachedReading, AMediaErrorCostsOneRecordAndAnyOtherEndsTheEpoch) {
  const uint64_t bad_offset = pack_->index().location(7).offset;
  for (const int code : {EILSEQ, EACCES}) {
    on_read_ = [=](const Path& path, uint64_t offset, size_t) {
      if (offset == bad_offset) system::ThrowIoError("read", path, code);
    };
    Reader reader = MakeReader(OnDamage::kReplace);
    if (code == EACCES) {
      EXPECT_THROW(ReadEpoch(reader), IoError);
    } else {
      EXPECT_EQ(ReadEpoch(reader).size(), 60U);
      EXPECT_EQ(reader.Stats().replaced, 1U);
    }
  }
}

TEST_F(CachedReading, AShardThatIsCutMeanwhileKeepsTheRecordsBeforeTheCut) {
  on_read_ = [&](const Path& path, uint64_t offset, size_t) {
    if (offset == pack_->index().location(0).offset) {
      std::filesystem::resize_file(path, pack_->index().location(58).offset + 100);
    }
  };
  Reader reader = MakeReader(OnDamage::kReplace);
  ReadEpoch(reader);
  EXPECT_EQ(reader.Stats().replaced, 2U);
  EXPECT_THAT(warnings_.at(0), ::testing::HasSubstr("cut short"));
}

// It claims to hold everything, and then every read misses.
struct EvictingCache final : system::FileCache {
  bool IsLocal() const override { return true; }
  system::Residency ResidencyOf(uint64_t, uint64_t) const override { return system::Residency::kWhole; }
  bool WasMiss(std::chrono::nanoseconds) const override { return true; }
  void Prefetch(uint64_t begin, uint64_t end) const override { prefetched.emplace_back(begin, end); }

  mutable std::vector<std::pair<uint64_t, uint64_t>> prefetched;
};

using EvictedReading = ReaderFixture;

TEST_F(EvictedReading, AChunkIsReloadedWholeOnceAndIsNoHit) {
  const auto cache = std::make_shared<EvictingCache>();
  memory_->cache = cache;
  volume_kind_ = VolumeKind::kMemory;
  layout_.shard_records = {60};
  layout_.noise_bytes = [](uint32_t) { return 20'000; };
  const Pack pack = MakePack();
  Reader reader(pack, {.batch_size = 6, .threads = 1, .cache_bytes = 1 << 30, .decode = false});
  const std::vector<int64_t> promised = reader.Order();
  EXPECT_EQ(ReadEpoch(reader), promised);
  EXPECT_EQ(reader.Stats().io_mode, "buffered");
  reader.Stop();
  const format::Location last = pack.index().location(59);
  EXPECT_THAT(cache->prefetched, ::testing::ElementsAre(std::pair(system::AlignDown(pack.index().location(0).offset),
                                                                  system::AlignUp(last.offset + last.bytes))));
}

TEST_F(CachedReading, WholeRecordsOfAGivenOrderAreLeftToTheCallerOnlyIfTheCacheCanHoldThemAll) {
  on_read_ = [](const Path&, uint64_t, size_t) {};
  const std::vector<int64_t> ids = pack_->Ids();
  for (const uint64_t cache_bytes : {uint64_t{1} << 30, pack_->record_bytes() / 2}) {
    Reader reader(*pack_,
                  {.batch_size = ids.size(), .cache_bytes = cache_bytes, .decode = false, .whole_records = true});
    reader.Start({ids, std::vector<int64_t>(ids.size(), 3), {std::ssize(ids)}});
    const Batch batch = reader.Next().value();
    EXPECT_TRUE(std::ranges::equal(batch.ids(), ids));
    EXPECT_TRUE(std::ranges::equal(batch.labels(), pack_->Labels()));
    for (const EncodedFile& file : batch.files()) {
      EXPECT_EQ(file.repeat, 3);
      EXPECT_EQ(file.data.empty(), cache_bytes > pack_->record_bytes());
    }
  }
}

}  // namespace
}  // namespace seekless::testing
