#include "reader/io/page_cache.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "tests/support/files.h"

namespace seekless::reader {
namespace {

// Asks as a user who neither owns the file nor may write to it.
class PageCacheOfAnotherUser : public ::testing::Test {
 protected:
  static constexpr uint64_t kBytes = 4 << 20;

  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
  }

  void Create(const Path& path) {
    file_ = system::FileSystem::Default().Open(path, system::Access::kCreate);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    std::filesystem::remove(path);
    file_->WriteAt(0, std::vector<uint8_t>(kBytes, 1));
    file_->Sync();
    posix_fadvise(file_->descriptor(), 0, 0, POSIX_FADV_RANDOM);
  }

  bool IsWhole() const {
    constexpr uid_t kNobody = 65534;
    setfsuid(kNobody);
    const Residency residency = ResidencyOf(*file_, 0, kBytes);
    setfsuid(0);
    return residency == Residency::kWhole;
  }

  testing::TempDir folder_;
  std::unique_ptr<system::File> file_;
};

TEST_F(PageCacheOfAnotherUser, AskingAgainDoesNotMakeARangeLookCached) {
  Create(folder_ / "shard");
  EXPECT_TRUE(IsWhole());
  system::DropCache(*file_, 0, kBytes);
  if (ResidencyOf(*file_, 0, kBytes) == Residency::kWhole) GTEST_SKIP() << "the temporary folder is in memory";
  for (int rank = 0; rank < 8; ++rank) {
    EXPECT_FALSE(IsWhole());
    usleep(2000);
  }
  system::ReadExactly(*file_, 0, kBytes / 4 * 3);
  EXPECT_FALSE(IsWhole() && IsWhole());
}

TEST_F(PageCacheOfAnotherUser, WorksWhereReadsCannotBeAskedNotToWait) {
  if (access("/dev/shm", W_OK) != 0) GTEST_SKIP() << "there is no tmpfs to write to";
  Create("/dev/shm/seekless-test-" + std::to_string(getpid()));
  EXPECT_TRUE(IsWhole());
}

}  // namespace
}  // namespace seekless::reader
