// Records that the page cache holds, which the decoding threads fetch one at a time.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <atomic>
#include <cerrno>
#include <set>
#include <thread>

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

TEST_F(CachedReading, AnEvictedChunkIsReloadedWholeAndIsNoHit) {
  const auto file = system::FileSystem::Default().Open(shard_, system::Access::kRead);
  const auto blocks_read = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_inblock;
  };
  const long before = blocks_read();
  file->cache().Drop(0, file->Size());
  ReadFile(shard_);
  if (blocks_read() == before) GTEST_SKIP() << "the temporary folder is in memory, or its reads are not counted";

  const format::Index& index = pack_->index();
  bool was_reloaded = false;
  on_read_ = [&](const Path&, uint64_t offset, size_t) {
    if (offset == index.location(0).offset) {
      file->cache().Drop(0, file->Size());
      std::this_thread::sleep_for(system::kSeekThreshold);
    }
    for (int i = 0; offset == index.location(1).offset && !was_reloaded && i < 3000; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      was_reloaded = file->cache().ResidencyOf(offset, index.location(59).offset) == system::Residency::kWhole;
    }
  };
  Reader reader = MakeReader();
  const std::vector<int64_t> promised = reader.Order();
  EXPECT_EQ(ReadEpoch(reader), promised);
  EXPECT_TRUE(was_reloaded);
  EXPECT_EQ(reader.Stats().io_mode, "buffered");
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

}  // namespace
}  // namespace seekless::testing
