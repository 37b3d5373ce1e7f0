#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/file.h>
#include <unistd.h>

#include <functional>

#include "maintain/maintain.h"
#include "tests/verify/bad_sectors.h"
#include "tests/verify/small_pack.h"

namespace seekless::testing {
namespace {

using std::filesystem::remove;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class RepairTest : public SmallPackTest {
 protected:
  struct Damage {
    const char* name;
    std::function<std::set<int64_t>()> inflict;  // returns the ids that only the source can restore
  };

  std::vector<Damage> Damages();

  void CutAfter(uint32_t shard, uint32_t records) const {
    std::filesystem::resize_file(Shard(shard), RecordOf(shard, records).offset + 9);
  }

  std::set<int64_t> IdsAfter(uint32_t shard, uint32_t records) const {
    std::set<int64_t> ids = IdsOfShard(shard);
    for (uint32_t nth = 0; nth < records; ++nth) ids.erase(RecordOf(shard, nth).id);
    return ids;
  }

  FolderContents OwnFiles() const {
    FolderContents contents = ContentsOf(pack_);
    std::erase_if(contents, [](const auto& file) { return file.first.ends_with(".set-aside"); });
    return contents;
  }

  void ExpectEachDamageRepaired();
};

std::vector<RepairTest::Damage> RepairTest::Damages() {
  using Ids = std::set<int64_t>;
  const auto lossless = [](auto inflict) { return [inflict] { return inflict(), Ids{}; }; };
  const auto remove_catalog = [this] { remove(IndexFile()), remove(ManifestFile()); };
  return {
      {"no index", lossless([this] { remove(IndexFile()); })},
      {"no manifest", lossless([this] { remove(ManifestFile()); })},
      {"neither", lossless(remove_catalog)},
      {"both damaged", lossless([this] { FlipByte(IndexFile(), 200), FlipByte(ManifestFile(), 200); })},
      {"a shard's head", lossless([this] { FlipByte(Shard(0), 100); })},
      {"a shard's last stamp", lossless([this] { FlipByte(Shard(1), ReadFile(Shard(1)).size() - 1); })},
      {"trailing bytes",
       lossless([=, this] { Overwrite(Shard(1), ReadFile(Shard(1)).size(), format::AsBytes("x")), remove_catalog(); })},
      {"inserted bytes", lossless([this] {
         std::vector<uint8_t> bytes = ReadFile(Shard(1));
         bytes.insert(bytes.begin() + RecordOf(1, 2).offset, 7, 'x');
         WriteFile(Shard(1), bytes);
       })},
      {"rotated shards", lossless([this] {
         for (const uint32_t n : {0, 1, 2}) WriteFile(Shard(n), original_.at(format::ShardName((n + 1) % 3)));
       })},
      {"a surplus shard", lossless([this] { WriteFile(Shard(3), ReadFile(Shard(0))); })},
      {"a foreign manifest", lossless([this] {
         ReplaceWithForeignShard(0);
         PutBack(original_);
         WriteFile(ManifestFile(), ReadFile(folder_ / "other" / format::kManifestName));
       })},
      {"records",
       [this] {
         return Ids{DamageRecord(0, 0), DamageRecord(0, 1), DamageRecord(2, 4)};
       }},
      {"a record and the index", [=, this] { return remove_catalog(), Ids{DamageRecord(1, 1)}; }},
      {"removed bytes",
       [this] {
         std::vector<uint8_t> bytes = ReadFile(Shard(1));
         const auto inside = bytes.begin() + RecordOf(1, 2).offset + 70;
         bytes.erase(inside, inside + 7);
         WriteFile(Shard(1), bytes);
         return Ids{RecordOf(1, 2).id};
       }},
      {"a cut shard", [this] { return CutAfter(1, 3), IdsAfter(1, 3); }},
      {"a cut shard and the manifest", [this] { return remove(ManifestFile()), CutAfter(2, 3), IdsAfter(2, 3); }},
      {"a cut shard and the index", [this] { return remove(IndexFile()), CutAfter(2, 3), IdsAfter(2, 3); }},
      {"a record and every table",
       [=, this] {
         for (const uint32_t n : {0, 1, 2}) FlipByte(Shard(n), ReadFile(Shard(n)).size() - 1);
         return remove_catalog(), Ids{DamageRecord(1, 1)};
       }},
      {"a missing shard", [this] { return remove(Shard(0)), IdsOfShard(0); }},
      {"a foreign shard", [this] { return ReplaceWithForeignShard(2), IdsOfShard(2); }},
      {"all but one shard",
       [=, this] { return remove_catalog(), remove(Shard(0)), remove(Shard(2)), AllIdsBut(IdsOfShard(1)); }},
  };
}

void RepairTest::ExpectEachDamageRepaired() {
  for (const Damage& damage : Damages()) {
    SCOPED_TRACE(damage.name);
    PutBack(original_);
    const std::set<int64_t> needs_source = damage.inflict();
    const FolderContents damaged = ContentsOf(pack_);
    const RepairReport with_source = RepairPack(pack_, {.sources = {source_}});
    EXPECT_EQ(with_source.restored, needs_source.size());
    EXPECT_TRUE(with_source.lost.empty());
    EXPECT_FALSE(with_source.actions.empty());
    EXPECT_TRUE(OwnFiles() == original_);

    PutBack(damaged);
    const RepairReport without = RepairPack(pack_);
    EXPECT_EQ(AllIdsBut(IdsIn(without.lost)), AllIdsBut(needs_source));
    EXPECT_EQ(ReadableIds(), AllIdsBut(needs_source));
    const VerifyReport report = VerifyPack(pack_, {.deep = true});
    EXPECT_TRUE(report.problems.empty());
    EXPECT_EQ(std::tuple(report.intact, report.rejected, report.lost),
              std::tuple(without.after.intact, without.after.rejected, without.lost.size()));
    EXPECT_TRUE(RepairPack(pack_).actions.empty());
    EXPECT_EQ(OwnFiles() == original_, needs_source.empty());

    // The source can still come later.
    EXPECT_EQ(RepairPack(pack_, {.sources = {source_}}).restored, needs_source.size());
    EXPECT_EQ(ReadableIds(), AllIdsBut({}));
    EXPECT_TRUE(OwnFiles() == original_);
  }
}

TEST_F(RepairTest, RepairsEachKindOfDamage) {
  MakePack();
  ExpectEachDamageRepaired();
}

TEST_F(RepairTest, RepairsEachKindOfDamageInAnOrderedResizedPack) {
  MakePack(30, {.max_short_side = 3, .keep_order = true, .shard_bytes = 2500});
  ExpectEachDamageRepaired();
}

TEST_F(RepairTest, RestoresNothingFromAChangedFile) {
  MakePack();
  const std::set<int64_t> changed = {DamageRecord(0, 0)};
  DamageRecord(0, 1);
  WriteFile(source_ / files_[*changed.begin()].first, format::AsBytes("P1 1 1 0"));
  for (int attempt = 0; attempt < 2; ++attempt) {
    const RepairReport report = RepairPack(pack_, {.sources = {source_}});
    ASSERT_EQ(IdsIn(report.lost), changed);
    EXPECT_THAT(report.lost[0].cause, HasSubstr("has changed"));
    EXPECT_EQ(ReadableIds(), AllIdsBut(changed));
  }
}

TEST_F(RepairTest, NeedsOnlyTheDamagedFilesOfTheSource) {
  MakePack();
  const auto& [path, bytes] = files_[DamageRecord(1, 1)];
  WriteFile(folder_ / "few" / path, bytes);
  RepairPack(pack_, {.sources = {folder_ / "few"}});
  EXPECT_TRUE(ContentsOf(pack_) == original_);
}

TEST_F(RepairTest, GuessesNoIdFromASourceThatHasShifted) {
  MakePack();
  remove(IndexFile());
  remove(Shard(1));
  std::filesystem::rename(source_ / files_[0].first, source_ / "dog/zzz.png");
  const RepairReport report = RepairPack(pack_, {.sources = {source_}});
  EXPECT_EQ(report.restored, 0);
  EXPECT_EQ(AllIdsBut(IdsIn(report.lost)), AllIdsBut(IdsOfShard(1)));
  EXPECT_EQ(ReadableIds(), AllIdsBut(IdsOfShard(1)));
}

TEST_F(RepairTest, TakesBackAShardFromABackup) {
  MakePack();
  for (const Path& file : {IndexFile(), Shard(0), Shard(2)}) remove(file);
  RepairPack(pack_);
  WriteFile(Shard(2), original_.at(format::ShardName(2)));
  RepairPack(pack_);
  EXPECT_EQ(ReadableIds(), AllIdsBut(IdsOfShard(0)));
  EXPECT_TRUE(VerifyPack(pack_).problems.empty());
}

TEST_F(RepairTest, KeepsAForeignShardAndALinkedOneInTheirPlaces) {
  MakePack();
  ReplaceWithForeignShard(0);
  const std::vector<uint8_t> foreign = ReadFile(Shard(0));
  std::filesystem::rename(Shard(1), folder_ / "elsewhere");
  std::filesystem::create_symlink(folder_ / "elsewhere", Shard(1));
  DamageRecord(1, 0);
  RepairPack(pack_, {.sources = {source_}});
  EXPECT_EQ(ReadFile(Shard(0).native() + ".set-aside"), foreign);
  EXPECT_TRUE(std::filesystem::is_symlink(Shard(1)));
  EXPECT_EQ(ReadFile(folder_ / "elsewhere"), original_.at(format::ShardName(1)));
}

TEST_F(RepairTest, DoesNotTakeALoneForeignShardForThePack) {
  MakePack(5, {});
  ReplaceWithForeignShard(0);
  remove(IndexFile());
  EXPECT_THROW(RepairPack(pack_), Error);
  FlipByte(source_ / files_[2].first, 100);
  EXPECT_THROW(RepairPack(pack_, {.sources = {source_}}), Error);
  FlipByte(source_ / files_[2].first, 100);
  RepairPack(pack_, {.sources = {source_}});
  EXPECT_TRUE(OwnFiles() == original_);
}

TEST_F(RepairTest, NoticesAShardOfOtherImagesWithTheSameListing) {
  MakePack(5, {});
  FlipByte(source_ / files_[2].first, 100);
  Convert({.sources = {source_}, .pack = folder_ / "other"});
  WriteFile(Shard(0), ReadFile(folder_ / "other" / format::ShardName(0)));
  remove(ManifestFile());
  EXPECT_EQ(IdsIn(RepairPack(pack_).lost), std::set<int64_t>{2});
  EXPECT_EQ(ReadableIds(), AllIdsBut({2}));
}

TEST_F(RepairTest, ChangesNothingWhereItCannotBeSure) {
  MakePack();
  const auto expect_refusal = [&](const std::string& cause, const std::function<void()>& repair) {
    const FolderContents before = ContentsOf(pack_);
    EXPECT_THAT(repair, ThrowsMessage<Error>(HasSubstr(cause)));
    EXPECT_TRUE(ContentsOf(pack_) == before);
    PutBack(original_);
    DamageRecord(0, 0);
  };
  const auto repair = [&] { RepairPack(pack_); };
  DamageRecord(0, 0);
  WriteFile(folder_ / "wrong/bird/a.png", files_[0].second);
  expect_refusal("none of the images", [&] { RepairPack(pack_, {.sources = {folder_ / "wrong"}}); });

  BadSectors lost_server(Shard(1), {1000, 1001}, ESTALE);
  expect_refusal("may be intact", [&] { maintain::Repair(lost_server, pack_, {}); });

  remove(Shard(1));
  std::filesystem::create_symlink(folder_ / "unmounted/shard", Shard(1));
  expect_refusal("may be intact", repair);

  for (const uint32_t number : {0, 1, 2}) remove(Shard(number));
  expect_refusal("no sample", repair);

  std::filesystem::create_directory(pack_ / "seekless-unfinished");
  expect_refusal("unfinished", repair);

  const int other_repair = open(pack_.c_str(), O_RDONLY);
  ASSERT_EQ(flock(other_repair, LOCK_EX), 0);
  expect_refusal("already", repair);
  close(other_repair);
}

}  // namespace
}  // namespace seekless::testing
