#include "reader/io/disk_queue.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "reader/io/device.h"
#include "tests/support/files.h"

namespace seekless::reader {
namespace {

using namespace std::chrono_literals;

// Locks belong to an open file, so queues in one process behave as those in several do.
class DiskQueueTest : public ::testing::Test {
 protected:
  testing::TempDir folder_;
  std::atomic<bool> cancelled_ = false;
};

TEST_F(DiskQueueTest, AReaderWaitsUntilTheOneBeforeHasLeft) {
  DiskQueue first(folder_.path(), 1h);
  first.Enter(cancelled_);
  std::atomic<bool> entered = false;
  std::thread second([&] {
    DiskQueue(folder_.path(), 1h).Enter(cancelled_);
    entered = true;
  });
  std::this_thread::sleep_for(50ms);
  EXPECT_FALSE(entered);
  first.Leave();
  second.join();
  EXPECT_TRUE(entered);
}

TEST_F(DiskQueueTest, AStoppedReaderIsPassed) {
  DiskQueue stopped(folder_.path(), 1h);
  stopped.Enter(cancelled_);
  DiskQueue other(folder_.path(), 30ms);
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
  EXPECT_EQ(MeetingPoint(folder_ / "train/shard"), MeetingPoint(folder_ / "val/shard"));
  EXPECT_TRUE(std::filesystem::is_directory(MeetingPoint(folder_ / "val/shard")));
}

TEST_F(DiskQueueTest, NeitherAFileServerNorAnSsdTakesTurns) {
  testing::WriteFile(folder_ / "shard", std::vector<uint8_t>(8192));
  const auto file = format::FileSystem::Default().Open(folder_ / "shard", format::Access::kRead);
  EXPECT_FALSE(Seeks({"server", false, true}, *file));
  EXPECT_FALSE(Seeks({"ssd", true, false}, *file));
  EXPECT_TRUE(Seeks({"disk", true, true}, *file));
}

}  // namespace
}  // namespace seekless::reader
