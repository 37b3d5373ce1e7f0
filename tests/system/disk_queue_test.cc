#include "system/disk_queue.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "system/disk.h"
#include "tests/support/files.h"

namespace seekless::system {
namespace {

using namespace std::chrono_literals;

// Locks belong to an open file, so queues in one process behave as those in several do.
class DiskQueueTest : public ::testing::Test {
 protected:
  testing::TempDir folder_;
  std::atomic<bool> cancelled_ = false;
};

TEST_F(DiskQueueTest, AReaderWaitsUntilTheOneBeforeHasLeftIfTheyShareAnyMeetingPoint) {
  for (const char* name : {"one", "two"}) std::filesystem::create_directory(folder_ / name);
  DiskQueue first({folder_.path(), folder_ / "one"}, 1h);
  first.Enter(cancelled_);
  std::atomic<bool> entered = false;
  std::thread second([&] {
    DiskQueue({folder_ / "missing", folder_ / "two", folder_.path()}, 1h).Enter(cancelled_);
    entered = true;
  });
  std::this_thread::sleep_for(50ms);
  EXPECT_FALSE(entered);
  first.Leave();
  second.join();
  EXPECT_TRUE(entered);
}

TEST_F(DiskQueueTest, AStoppedReaderIsPassed) {
  DiskQueue stopped({folder_.path()}, 1h);
  stopped.Enter(cancelled_);
  DiskQueue other({folder_.path()}, 30ms);
  const auto start = std::chrono::steady_clock::now();
  // Were the patience spent anew at every turn, this would take minutes.
  for (int turn = 0; turn < 10'000; ++turn) {
    other.Enter(cancelled_);
    other.Leave();
  }
  EXPECT_GE(std::chrono::steady_clock::now() - start, 30ms);
}

TEST_F(DiskQueueTest, PacksOnOneFileSystemMeetAtOnePoint) {
  testing::WriteFile(folder_ / "train/shard", {});
  testing::WriteFile(folder_ / "val/shard", {});
  EXPECT_EQ(MeetingPoints({}, folder_ / "train/shard"), MeetingPoints({}, folder_ / "val/shard"));
  EXPECT_TRUE(std::filesystem::is_directory(MeetingPoints({}, folder_ / "val/shard").at(0)));
}

TEST_F(DiskQueueTest, PartitionsAndVolumesLeadToTheirDisk) {
  const Path sys = std::filesystem::canonical(folder_.path());
  for (const char* partition : {"sda/sda1", "sda/sda2", "sdb/sdb1"})
    testing::WriteFile(sys / partition / "partition", {});
  const auto stack = [&](const char* volume, const std::vector<Path>& parts) {
    std::filesystem::create_directories(sys / volume / "slaves");
    for (const auto& part : parts)
      std::filesystem::create_symlink(sys / part, sys / volume / "slaves" / part.filename());
  };
  stack("dm-0", {"sda/sda1", "sda/sda2"});
  stack("dm-1", {"dm-0"});
  stack("md0", {"sda/sda1", "sdb/sdb1"});
  for (const char* device : {"sda", "sda/sda2", "dm-0", "dm-1"}) EXPECT_EQ(WholeDisk(sys / device), sys / "sda");
  EXPECT_EQ(WholeDisk(sys / "md0"), sys / "md0");
}

TEST_F(DiskQueueTest, ReadersOfOneDiskQueueTogetherWhateverTheirMounts) {
  testing::WriteFile(folder_ / "shard", {});
  const Disk disk = FileSystem::Default().Open(folder_ / "shard", Access::kRead)->disk();
  if (disk.folder.empty()) GTEST_SKIP() << "the temporary folder is not on a block device";
  DiskQueue first(MeetingPoints(disk, folder_ / "shard"));
  first.Enter(cancelled_);
  // /proc stands for another mount of the disk: its top folder is not the first reader's.
  const auto start = std::chrono::steady_clock::now();
  DiskQueue(MeetingPoints(disk, "/proc/version"), 30ms).Enter(cancelled_);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 30ms);
}

TEST_F(DiskQueueTest, NeitherAFileServerNorAnSsdTakesTurns) {
  testing::WriteFile(folder_ / "shard", std::vector<uint8_t>(8192));
  const auto file = FileSystem::Default().Open(folder_ / "shard", Access::kRead);
  EXPECT_FALSE(Seeks({"server", false, true}, *file));
  EXPECT_FALSE(Seeks({"ssd", true, false}, *file));
  EXPECT_TRUE(Seeks({"disk", true, true}, *file));
}

}  // namespace
}  // namespace seekless::system
