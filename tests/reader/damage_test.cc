#include <gmock/gmock.h>

#include <atomic>
#include <cerrno>
#include <set>

#include "tests/reader/fixture.h"

namespace seekless::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class DamageWhileReading : public ReaderFixture {
 protected:
  DamageWhileReading() {
    layout_.noise_bytes = [](uint32_t) { return 20'000; };
  }

  ReaderOptions Options(OnDamage on_damage, size_t batch_size = 8) {
    return {.batch_size = batch_size,
            .shuffle = true,
            .cache_bytes = 0,
            .decode = false,
            .on_damage = on_damage,
            .on_warning = [this](const std::string& text) { warnings_.push_back(text); }};
  }

  static format::Location LocationOf(const Pack& pack, int64_t id) {
    return pack.index().location(pack.index().PositionOf(id));
  }

  // The ids that an epoch with replacement did not deliver.
  std::set<int64_t> Replaced(const Pack& pack, size_t batch_size = 8) {
    Reader reader(pack, Options(OnDamage::kReplace, batch_size));
    const std::vector<int64_t> planned = reader.Order();
    const std::vector<int64_t> delivered = ReadEpoch(reader);
    EXPECT_EQ(delivered.size(), planned.size());
    std::set<int64_t> replaced;
    for (size_t i = 0; i < std::min(planned.size(), delivered.size()); ++i) {
      if (planned[i] != delivered[i]) replaced.insert(planned[i]);
    }
    EXPECT_EQ(reader.Stats().replaced, replaced.size());
    return replaced;
  }

  static void ExpectReplacedPack(const std::function<void()>& read) {
    try {
      read();
      ADD_FAILURE() << "no error";
    } catch (const CorruptDataError& error) {
      ADD_FAILURE() << error.what();
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("replaced while it was open"));
    }
  }

  std::vector<std::string> warnings_;
};

using DamageInAnyVolume = OnEachVolume<DamageWhileReading>;
SEEKLESS_TEST_ON_EACH_VOLUME(DamageInAnyVolume);

TEST_P(DamageInAnyVolume, NamesTheShardTheSampleAndItsSourcePath) {
  const Pack pack = MakePack();
  FlipByte(ShardFile(2), LocationOf(pack, 17).offset + 500);
  Reader reader(pack, Options(OnDamage::kRaise));
  try {
    ReadEpoch(reader);
    FAIL() << "no error";
  } catch (const CorruptDataError& error) {
    EXPECT_EQ(error.shard(), "shard-00002.bin");
    EXPECT_EQ(error.sample(), 17);
    EXPECT_EQ(error.path(), "class2/17.jpg");
    EXPECT_THAT(error.what(), AllOf(HasSubstr("shard-00002.bin"), HasSubstr("class2/17.jpg"), HasSubstr("checksum")));
  }
  EXPECT_THROW(reader.Next(), UsageError);
  EXPECT_THROW(pack.Read(17), CorruptDataError);
}

TEST_P(DamageInAnyVolume, ReplacesOnlyTheDamagedSampleAndWarns) {
  const Pack pack = MakePack();
  FlipByte(ShardFile(2), LocationOf(pack, 17).offset + 5);
  EXPECT_EQ(Replaced(pack), std::set<int64_t>{17});
  EXPECT_EQ(Replaced(pack, 1), std::set<int64_t>{17});
  ASSERT_EQ(warnings_.size(), 2U);
  EXPECT_THAT(warnings_[0], HasSubstr("class2/17.jpg"));
}

TEST_P(DamageInAnyVolume, AMissingShardCostsItsOwnSamplesAndAFewWarnings) {
  const Pack pack = MakePack();
  std::filesystem::remove(ShardFile(0));
  const std::set<int64_t> replaced = Replaced(pack);
  EXPECT_EQ(replaced.size(), 40U);
  EXPECT_EQ(*replaced.begin(), 61);
  EXPECT_EQ(warnings_.size(), 10U);

  std::filesystem::remove(ShardFile(2));
  EXPECT_THAT([&] { Replaced(pack); }, ThrowsMessage<CorruptDataError>(HasSubstr("no good sample")));
}

TEST_P(DamageInAnyVolume, ACutShardKeepsTheRecordsBeforeTheCut) {
  const Pack pack = MakePack();
  std::filesystem::resize_file(ShardFile(2), LocationOf(pack, 2).offset + 100);
  EXPECT_EQ(Replaced(pack), (std::set<int64_t>{0, 1, 2}));
  EXPECT_THAT(warnings_.at(0), HasSubstr("cut short"));
}

TEST_P(DamageInAnyVolume, NoticesAShardOfAnotherPackWithTheSameListing) {
  const Pack pack = MakePack();
  SyntheticPack other = layout_;
  other.seed = 1;
  std::filesystem::rename(other.Write(folder_ / "other") / format::ShardName(0), ShardFile(0));
  EXPECT_EQ(Replaced(pack).size(), 40U);
}

TEST_F(DamageWhileReading, APackThatWasReplacedOrRemovedIsNotDamaged) {
  const Pack pack = MakePack();
  const auto expect_no_damage = [&](const char* successor) {
    SCOPED_TRACE(successor);
    ExpectReplacedPack([&] { pack.Read(0); });
    ExpectReplacedPack([&] { pack.Decode(0); });
    for (const OnDamage on_damage : {OnDamage::kRaise, OnDamage::kReplace}) {
      for (const uint64_t cache_bytes : {0, 1 << 30}) {
        ReaderOptions options = Options(on_damage);
        options.cache_bytes = cache_bytes;
        Reader reader(pack, options);
        ExpectReplacedPack([&] { ReadEpoch(reader); });
      }
    }
    EXPECT_THAT(warnings_, ::testing::IsEmpty());
  };
  std::filesystem::rename(pack.path(), folder_ / "old");
  expect_no_damage("none");
  SyntheticPack other = layout_;
  other.seed = 1;
  other.Write(pack.path());
  expect_no_damage("of the same layout");
  std::filesystem::remove_all(pack.path());
  other.shard_records = {3, 98};
  other.Write(pack.path());
  expect_no_damage("with fewer and shorter shards");
}

TEST_F(DamageWhileReading, AReplacedPackIsNoticedAfterTheLastWarningToo) {
  layout_.shard_records = {202};
  const Pack pack = MakePack();
  // Ten in the first batch, and one beside a good sample in the last.
  for (const uint32_t position : {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 201}) {
    FlipByte(ShardFile(0), pack.index().location(position).offset + 500);
  }
  ReaderOptions options = Options(OnDamage::kReplace, 20);
  options.shuffle = false;
  options.threads = 1;
  Reader reader(pack, options);
  reader.Start();
  reader.Next();
  ASSERT_EQ(warnings_.size(), 10U);
  std::filesystem::remove(pack.path() / "manifest.json");
  ExpectReplacedPack([&] {
    while (reader.Next()) {
    }
  });
}

TEST_P(DamageInAnyVolume, ABadSectorCostsOneRecord) {
  std::atomic<uint64_t> sector = 0;
  fs_.before_read = [&](const Path& path, uint64_t offset, size_t bytes) {
    if (path.filename() == "shard-00002.bin" && offset <= sector && sector < offset + bytes) {
      system::ThrowIoError("read", path, EIO);
    }
  };
  const Pack pack = MakePack();
  sector = LocationOf(pack, 30).offset + 10'000;
  EXPECT_EQ(Replaced(pack), std::set<int64_t>{30});
  EXPECT_THAT(warnings_.at(0), HasSubstr("Input/output error"));
}

TEST_P(DamageInAnyVolume, RetriesAnErrorThatPasses) {
  std::atomic<int> failures = 2;
  fs_.before_read = [&](const Path& path, uint64_t, size_t bytes) {
    if (bytes > system::kAlignment && failures-- > 0) system::ThrowIoError("read", path, ESTALE);
  };
  Reader reader(MakePack(), Options(OnDamage::kRaise));
  EXPECT_EQ(ReadEpoch(reader).size(), layout_.size());
  EXPECT_EQ(reader.Stats().read_retries, 2U);
}

TEST_P(DamageInAnyVolume, AnErrorThatIsNoDamageIsNeverReplaced) {
  fs_.before_read = [](const Path& path, uint64_t, size_t) {
    if (path.filename() == "shard-00000.bin") system::ThrowIoError("read", path, EACCES);
  };
  Reader reader(MakePack(), Options(OnDamage::kReplace));
  EXPECT_THAT([&] { ReadEpoch(reader); }, ThrowsMessage<IoError>(HasSubstr("Permission denied")));
}

TEST_P(DamageInAnyVolume, AnIntactRecordThatDoesNotDecodeIsDamageToo) {
  Reader reader(MakePack(), {.transform = {transforms::Resize(Size{8, 8})}});
  reader.Start();
  EXPECT_THAT([&] { reader.Next(); }, ThrowsMessage<CorruptDataError>(HasSubstr("class0/100.jpg")));
}

}  // namespace
}  // namespace seekless::testing
