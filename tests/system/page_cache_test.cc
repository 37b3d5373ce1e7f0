#include "system/page_cache.h"

#include <gtest/gtest.h>
#include <sys/fsuid.h>
#include <sys/resource.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "system/file.h"
#include "tests/support/files.h"

namespace seekless::system {
namespace {

TEST(PageCache, AMissIsASlowReadFromTheDiskAndPrefetchingPreventsIt) {
  constexpr uint64_t kBytes = 1 << 20;
  const testing::TempDir folder;
  const auto file = FileSystem::Default().Open(folder / "shard", Access::kCreate);
  file->WriteAt(0, std::vector<uint8_t>(kBytes, 1));
  file->Sync();
  const auto blocks_to_read_it = [&] {
    rusage before{};
    rusage after{};
    getrusage(RUSAGE_THREAD, &before);
    ReadExactly(*file, 0, kBytes);
    getrusage(RUSAGE_THREAD, &after);
    return after.ru_inblock - before.ru_inblock;
  };
  file->cache().Drop(0, kBytes);
  const long cold_blocks = blocks_to_read_it();
  if (cold_blocks == 0) GTEST_SKIP() << "the temporary folder is in memory, or its reads are not counted";
  EXPECT_FALSE(file->cache().WasMiss(std::chrono::nanoseconds(0)));
  EXPECT_TRUE(file->cache().WasMiss(kSeekThreshold));

  file->cache().Drop(0, kBytes);
  file->cache().Prefetch(0, kBytes);
  EXPECT_LT(blocks_to_read_it(), cold_blocks / 2);
}

// Asks as a user who neither owns the file nor may write to it.
class PageCacheOfAnotherUser : public ::testing::Test {
 protected:
  static constexpr uint64_t kBytes = 4 << 20;

  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
  }

  void Create(const Path& path) {
    file_ = FileSystem::Default().Open(path, Access::kCreate);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    std::filesystem::remove(path);
    file_->WriteAt(0, std::vector<uint8_t>(kBytes, 1));
    file_->Sync();
    file_->cache().StopReadAhead();
  }

  bool IsWhole() const {
    constexpr uid_t kNobody = 65534;
    setfsuid(kNobody);
    const Residency residency = file_->cache().ResidencyOf(0, kBytes);
    setfsuid(0);
    return residency == Residency::kWhole;
  }

  testing::TempDir folder_;
  std::unique_ptr<File> file_;
};

TEST_F(PageCacheOfAnotherUser, AskingAgainDoesNotMakeARangeLookCached) {
  Create(folder_ / "shard");
  EXPECT_TRUE(IsWhole());
  file_->cache().Drop(0, kBytes);
  if (file_->cache().ResidencyOf(0, kBytes) == Residency::kWhole) GTEST_SKIP() << "the temporary folder is in memory";
  for (int rank = 0; rank < 8; ++rank) {
    EXPECT_FALSE(IsWhole());
    usleep(2000);
  }
  ReadExactly(*file_, 0, kBytes / 4 * 3);
  EXPECT_FALSE(IsWhole() && IsWhole());
}

TEST_F(PageCacheOfAnotherUser, WorksWhereReadsCannotBeAskedNotToWait) {
  if (access("/dev/shm", W_OK) != 0) GTEST_SKIP() << "there is no tmpfs to write to";
  Create("/dev/shm/seekless-test-" + std::to_string(getpid()));
  EXPECT_TRUE(IsWhole());
}

}  // namespace
}  // namespace seekless::system
