#include "seekless/verify.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "maintain/maintain.h"
#include "tests/support/each_volume.h"
#include "tests/support/memory_volume.h"
#include "tests/verify/bad_sectors.h"
#include "tests/verify/small_pack.h"

namespace seekless::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

auto FileProblem(const Path& file, const std::string& cause) {
  return AllOf(Field(&Problem::file, file.filename()), Field(&Problem::id, std::nullopt),
               Field(&Problem::cause, HasSubstr(cause)));
}

auto SampleProblem(const std::string& path, const std::string& cause) {
  return AllOf(Field(&Problem::path, path), Field(&Problem::cause, HasSubstr(cause)));
}

class VerifyTest : public SmallPackTest {
 protected:
  void SetUp() override { MakePack(); }

  // Stands in for seekless::VerifyPack, to check a copy in memory where the test asks for that.
  VerifyReport VerifyPack(const Path& path, const VerifyOptions& options = {}) const {
    if (volume_kind_ == VolumeKind::kLocal) return seekless::VerifyPack(path, options);
    const auto volume = std::make_shared<MemoryVolume>();
    volume->Load(pack_);
    return maintain::Verify(volume, path == pack_ ? std::nullopt : std::optional(path.filename().native()), options);
  }

  VolumeKind volume_kind_ = VolumeKind::kLocal;
};

using VerifyAnyVolume = OnEachVolume<VerifyTest>;
SEEKLESS_TEST_ON_EACH_VOLUME(VerifyAnyVolume);

TEST_P(VerifyAnyVolume, CountsASoundPack) {
  uint64_t done = 0;
  uint64_t total = 0;
  const auto on_progress = [&](std::string_view, uint64_t now, uint64_t of) { done = now, total = of; };
  const VerifyReport report = VerifyPack(pack_, {.deep = true, .on_progress = on_progress});
  EXPECT_THAT(report.problems, IsEmpty());
  EXPECT_EQ(std::tuple(report.intact, report.rejected, report.lost, report.shards), std::tuple(30, 2, 0, 3));
  EXPECT_EQ(std::pair(done, total), std::pair(report.bytes, report.bytes));
  const auto is_left_out = Field(&Problem::kind, "left_out");
  EXPECT_THAT(VerifyPack(pack_, {.sources = {source_}}).problems, ElementsAre(is_left_out, is_left_out));
  EXPECT_THAT(VerifyPack(Shard(1), {.deep = true, .sources = {source_}}).problems, ::testing::Each(is_left_out));
}

TEST_P(VerifyAnyVolume, GoesOnAfterDamage) {
  const std::set<int64_t> damaged = {DamageRecord(0, 0), DamageRecord(0, 3), DamageRecord(2, 1)};
  FlipByte(Shard(0), 3);
  std::filesystem::remove(ManifestFile());
  std::filesystem::remove(IndexFile());
  const VerifyReport report = VerifyPack(pack_);
  EXPECT_EQ(IdsIn(report.problems), damaged);
  EXPECT_EQ(report.intact, 27);
  EXPECT_THAT(report.problems, Contains(FileProblem(ManifestFile(), "missing")));
  EXPECT_THAT(report.problems, Contains(FileProblem(Shard(0), "header")));
}

TEST_P(VerifyAnyVolume, NamesTheSamplesInAZeroedRange) {
  const uint64_t begin = RecordOf(1, 1).offset + 10;
  Overwrite(Shard(1), begin, std::vector<uint8_t>(RecordOf(1, 3).offset + 10 - begin));
  const std::set<int64_t> zeroed = {RecordOf(1, 1).id, RecordOf(1, 2).id, RecordOf(1, 3).id};
  EXPECT_EQ(IdsIn(VerifyPack(pack_).problems), zeroed);
  EXPECT_EQ(IdsIn(VerifyPack(Shard(1)).problems), zeroed);
}

TEST_P(VerifyAnyVolume, FindsTrailingBytesInEveryFile) {
  for (const auto& [name, bytes] : original_) {
    for (const size_t extra : {1, 4096}) {
      Overwrite(pack_ / name, bytes.size(), std::vector<uint8_t>(extra, ' '));
      const auto expected = ElementsAre(FileProblem(name, name == format::kManifestName ? "checksum" : "trailing"));
      EXPECT_THAT(VerifyPack(pack_).problems, expected);
      if (name.starts_with("shard")) {
        EXPECT_THAT(VerifyPack(pack_ / name).problems, expected);
      }
    }
    WriteFile(pack_ / name, bytes);
  }
}

TEST_P(VerifyAnyVolume, TellsMissingSwappedAndForeignShardsApart) {
  const auto expect = [&](uint32_t shard, const std::string& cause, const std::set<int64_t>& ids) {
    const VerifyReport report = VerifyPack(pack_);
    EXPECT_THAT(report.problems, Contains(FileProblem(Shard(shard), cause)));
    EXPECT_EQ(IdsIn(report.problems), ids);
    EXPECT_EQ(ReadableIds(), AllIdsBut(ids));
    PutBack(original_);
  };
  std::filesystem::remove(Shard(1));
  expect(1, "missing", IdsOfShard(1));
  ReplaceWithForeignShard(1);
  expect(1, "another pack", IdsOfShard(1));
  WriteFile(Shard(0), original_.at(format::ShardName(2)));
  WriteFile(Shard(2), original_.at(format::ShardName(0)));
  expect(0, "it is " + format::ShardName(2), AllIdsBut(IdsOfShard(1)));
  WriteFile(Shard(7), original_.at(format::ShardName(0)));
  expect(7, "no shard of this number", {});
}

TEST_F(VerifyTest, ReportsBadSectorsInTheIndexAndTheManifest) {
  for (const Path& file : {IndexFile(), ManifestFile()}) {
    BadSectors disk(file, {0, 512});
    EXPECT_THAT(maintain::Verify(disk, pack_, {}).problems, ElementsAre(FileProblem(file, "cannot read")));
  }
}

TEST_F(VerifyTest, NamesTheSamplesWhoseBytesAStoreHasLost) {
  const auto volume = std::make_shared<MemoryVolume>();
  volume->Load(pack_);
  volume->before_read = [](const Path& file, uint64_t, size_t) {
    if (file.filename() == format::ShardName(1)) system::ThrowIoError("read", file, EIO);
  };
  const VerifyReport report = maintain::Verify(volume, std::nullopt, {});
  EXPECT_THAT(report.problems, Contains(FileProblem(Shard(1), "cannot read")));
  EXPECT_EQ(IdsIn(report.problems), IdsOfShard(1));
}

std::vector<Problem> WithoutKind(std::string_view kind, std::vector<Problem> problems) {
  std::erase_if(problems, [&](const Problem& problem) { return problem.kind == kind; });
  return problems;
}

TEST_P(VerifyAnyVolume, ComparesWithTheSourceBothWays) {
  FlipByte(source_ / files_[3].first, 30);
  std::filesystem::remove(source_ / files_[5].first);
  WriteFile(source_ / files_[1].first, files_[0].second);
  WriteFile(source_ / "dog/new.png", files_[0].second);
  EXPECT_THAT(
      WithoutKind("left_out", VerifyPack(pack_, {.sources = {source_}}).problems),
      ElementsAre(SampleProblem(files_[1].first, "good image now"), SampleProblem(files_[3].first, "other bytes"),
                  SampleProblem(files_[5].first, "not in the source"),
                  SampleProblem("dog/new.png", "not in the pack")));
}

TEST_F(VerifyTest, RefusesWhatIsNoPack) {
  EXPECT_THAT([&] { VerifyPack(source_); }, ThrowsMessage<Error>(HasSubstr("not a pack")));
  EXPECT_THAT([&] { VerifyPack(folder_ / "absent"); }, ThrowsMessage<IoError>(HasSubstr("absent")));
  EXPECT_THAT(VerifyPack(source_ / files_[0].first).problems, ElementsAre(FileProblem(files_[0].first, "not a shard")));
}

using ResizedVerifyTest = SmallPackTest;

TEST_F(ResizedVerifyTest, ComparesWithTheOriginalFile) {
  const std::string large = "P5 300 300 255 " + std::string(90000, 'x');
  WriteFile(source_ / "dog/z.pgm", format::AsBytes(large));
  MakePack(3, {.max_short_side = 8});
  ASSERT_GE(DescribePack(pack_).reencoded, 1);
  EXPECT_THAT(VerifyPack(pack_, {.deep = true, .sources = {source_}}).problems,
              Contains(SampleProblem("dog/z.pgm", "smaller")));
  FlipByte(source_ / "dog/z.pgm", 5000);
  EXPECT_THAT(WithoutKind("altered", WithoutKind("left_out", VerifyPack(pack_, {.sources = {source_}}).problems)),
              ElementsAre(SampleProblem("dog/z.pgm", "other bytes")));
}

}  // namespace
}  // namespace seekless::testing
