// Shards of several chunks, and records that are larger than one.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "format/index.h"
#include "maintain/maintain.h"
#include "seekless/internal/random.h"
#include "seekless/pack.h"
#include "system/local_volume.h"
#include "tests/verify/bad_sectors.h"
#include "tests/verify/forged_pack.h"
#include "tests/verify/small_pack.h"

namespace seekless::testing {
namespace {

constexpr size_t kChunk = maintain::ScanFile::kChunkBytes;

class LargeShardTest : public ::testing::Test {
 protected:
  void SetUp() override {
    internal::Random random({1});
    for (size_t at = 0; at < noise_.size(); at += 61) noise_[at] = random.Next();
    std::vector<format::Record> records;
    for (const size_t bytes : {kChunk - 100'000, size_t{200'000}, size_t{9000}, 2 * kChunk, size_t{9000}}) {
      records.push_back({.path = "a", .size = {1, 1}, .data = format::Bytes(noise_).last(bytes)});
    }
    WriteForgedPack(folder_.path(), records);
  }

  format::Location RecordAt(uint32_t position) const {
    return format::Index(system::FileSystem::Default(), folder_.path()).location(position);
  }

  std::vector<uint8_t> noise_ = std::vector<uint8_t>(2 * kChunk);
  TempDir folder_;
  const Path shard_ = folder_ / format::ShardName(0);
};

TEST_F(LargeShardTest, ViewsEqualTheFile) {
  const std::vector<uint8_t> whole = ReadFile(shard_);
  maintain::ScanFile file(system::LocalVolume(system::FileSystem::Default(), folder_.path()), format::ShardName(0));
  for (const maintain::ByteRange range : std::vector<maintain::ByteRange>{{0, 10},
                                                                          {kChunk - 5, kChunk},
                                                                          {kChunk - 5, kChunk + 5},
                                                                          {kChunk - 4, kChunk - 2},
                                                                          {kChunk - 1, 2 * kChunk + 1},
                                                                          {3 * kChunk + 7, 4 * kChunk}}) {
    const format::Bytes view = file.View(range.begin, range.end - range.begin);
    ASSERT_EQ(view.size(), std::min<uint64_t>(range.end, whole.size()) - range.begin);
    EXPECT_TRUE(std::equal(view.begin(), view.end(), whole.begin() + range.begin)) << range.begin;
  }
  EXPECT_EQ(file.Finish(), format::DigestOf(whole));
  EXPECT_EQ(system::ReadExactly(file, 4090, 20), std::vector(whole.begin() + 4090, whole.begin() + 4110));
}

TEST_F(LargeShardTest, ABadSectorCostsOnlyItsRecord) {
  const uint64_t sector = system::AlignUp(RecordAt(2).offset);
  BadSectors disk(shard_, {sector + 512, sector + 1024});
  const VerifyReport report = maintain::Verify(disk, folder_.path(), {});
  EXPECT_THAT(report.problems,
              ::testing::ElementsAre(Problem{"shard", shard_.filename(),
                                             "the disk cannot read bytes " + std::to_string(sector) + " to " +
                                                 std::to_string(sector + 4095)},
                                     Problem{"sample", shard_.filename(), "the disk cannot read its record", 2, "a"}));
  EXPECT_EQ(IdsIn(maintain::Repair(disk, folder_.path(), {}).lost), std::set<int64_t>{2});
  EXPECT_TRUE(maintain::Verify(disk, folder_.path(), {}).problems.empty());
  EXPECT_TRUE(Pack(folder_.path()).Read(3).data == noise_);

  // The error passes.
  std::filesystem::rename(shard_.native() + ".set-aside", shard_);
  EXPECT_EQ(RepairPack(folder_.path()).after.intact, 5);
}

TEST_F(LargeShardTest, FindsTheRecordAfterALongStretchWithoutAHeader) {
  const uint8_t zero = 0;
  system::FileSystem::Default().Open(shard_, system::Access::kUpdate)->WriteAt(RecordAt(3).offset, {&zero, 1});
  EXPECT_EQ(IdsIn(VerifyPack(shard_).problems), std::set<int64_t>{3});
}

}  // namespace
}  // namespace seekless::testing
