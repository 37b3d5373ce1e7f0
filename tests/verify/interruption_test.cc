// Stops a repair at every step, by each kind of fault, with and without a power cut.
#include <gtest/gtest.h>

#include <algorithm>

#include "maintain/maintain.h"
#include "seekless/internal/random.h"
#include "tests/support/fragile_disk.h"
#include "tests/verify/small_pack.h"

namespace seekless::testing {
namespace {

class InterruptedRepairTest : public SmallPackTest {
 protected:
  void SetUp() override { MakePack(12, {.shard_bytes = 1024}); }

  // Returns whether the fault struck.
  bool Interrupt(const RepairOptions& options, Fault fault, int step, bool cut_power) const {
    FragileDisk disk(pack_);
    disk.FailAt(fault, step);
    try {
      maintain::Repair(disk, pack_, options);
    } catch (const Killed&) {
    } catch (const IoError&) {
    }
    const bool struck = disk.Recover();
    internal::Random random({static_cast<uint64_t>(step)});
    if (cut_power) disk.CutPower([&] { return random.Below(2) == 0; });
    return struck;
  }

  void ExpectNoWorseAndFinishable(const RepairOptions& options) const {
    const FolderContents damaged = ContentsOf(pack_);
    const std::set<int64_t> readable = ReadableIds();
    RepairPack(pack_, options);
    const FolderContents repaired = ContentsOf(pack_);
    for (const Fault fault : {Fault::kKill, Fault::kDiskFull, Fault::kFailedSync}) {
      for (const bool cut_power : {false, true}) {
        if (!cut_power && fault != Fault::kKill) continue;  // with the power cut, the others are harsher
        int step = 0;
        for (bool struck = true; struck && !HasFailure(); ++step) {
          SCOPED_TRACE(::testing::Message()
                       << "fault " << static_cast<int>(fault) << " at step " << step << ", power cut " << cut_power);
          PutBack(damaged);
          struck = Interrupt(options, fault, step, cut_power);
          const std::set<int64_t> still_readable = ReadableIds();
          EXPECT_TRUE(std::includes(still_readable.begin(), still_readable.end(), readable.begin(), readable.end()));
          EXPECT_TRUE(struck || VerifyPack(pack_).problems.empty());
          RepairPack(pack_, options);
          EXPECT_TRUE(ContentsOf(pack_) == repaired);
        }
        EXPECT_GT(step, 3);
      }
    }
  }
};

TEST_F(InterruptedRepairTest, WithLoss) {
  DamageRecord(0, 0);
  ReplaceWithForeignShard(2);
  ExpectNoWorseAndFinishable({});
}

TEST_F(InterruptedRepairTest, WithASource) {
  DamageRecord(0, 1);
  std::filesystem::remove(Shard(1));
  ExpectNoWorseAndFinishable({.sources = {source_}});
}

TEST_F(InterruptedRepairTest, RestoringWhatWasLostEarlier) {
  DamageRecord(0, 0);
  DamageRecord(2, 0);
  RepairPack(pack_);
  ExpectNoWorseAndFinishable({.sources = {source_}});
}

TEST_F(InterruptedRepairTest, WithSwappedShardsAndNoManifest) {
  DamageRecord(0, 0);
  const std::vector<uint8_t> first = ReadFile(Shard(0));
  WriteFile(Shard(0), ReadFile(Shard(1)));
  WriteFile(Shard(1), first);
  std::filesystem::remove(ManifestFile());
  ExpectNoWorseAndFinishable({});
}

}  // namespace
}  // namespace seekless::testing
