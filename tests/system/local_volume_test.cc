#include "system/local_volume.h"

#include <gtest/gtest.h>

#include <new>

#include "system/descriptor.h"
#include "tests/support/files.h"
#include "tests/support/hooked_file.h"

namespace seekless::system {
namespace {

// Each file claims to lie on the hard disk that its first letter names. Reads are buffered, so nothing is timed.
class HardDisks final : public FileSystem {
 public:
  std::unique_ptr<File> Open(const Path& path, Access) override { return std::make_unique<FileOnHardDisk>(path); }
  void Rename(const Path& from, const Path& to) override { Default().Rename(from, to); }
  void Remove(const Path& path) override { Default().Remove(path); }
  void CreateDirectory(const Path& path) override { Default().CreateDirectory(path); }
  void SyncDirectory(const Path& path) override { Default().SyncDirectory(path); }

 private:
  class FileOnHardDisk final : public testing::HookedFile {
   public:
    explicit FileOnHardDisk(const Path& path)
        : HookedFile(Default().Open(path, Access::kRead), [](uint64_t, size_t) {}), path_(path) {}
    Disk disk() const override { return {path_.filename().native().substr(0, 1), true, true, path_.parent_path()}; }

   private:
    Path path_;
  };
};

class LocalVolumeTest : public ::testing::Test {
 protected:
  LocalVolumeTest() {
    for (const char* name : {"a1", "a2", "b1"}) testing::WriteFile(folder_ / name, std::vector<uint8_t>(5));
  }

  testing::TempDir folder_;
  HardDisks fs_;
  const LocalVolume volume_{fs_, folder_.path()};
  const std::unique_ptr<VolumeClient> client_ = volume_.Connect();
  std::atomic<bool> cancelled_ = false;
};

TEST_F(LocalVolumeTest, TellsABrokenLinkFromAnAbsentFile) {
  std::filesystem::create_symlink("absent", folder_ / "link");
  EXPECT_EQ(volume_.KindOf("link"), EntryKind::kBrokenLink);
  EXPECT_EQ(volume_.KindOf("absent"), EntryKind::kAbsent);
  EXPECT_EQ(volume_.KindOf(""), EntryKind::kFolder);
  EXPECT_EQ(LocalVolume(fs_, folder_ / "a1").KindOf(""), EntryKind::kFile);
  EXPECT_EQ(volume_.SizeOf("a1"), 5U);
  EXPECT_EQ(volume_.SizeOf("link"), std::nullopt);
}

TEST_F(LocalVolumeTest, FilesOfOneDiskShareAMedium) {
  EXPECT_EQ(&client_->MediumOf("a1"), &client_->MediumOf("a2"));
  EXPECT_NE(&client_->MediumOf("a1"), &client_->MediumOf("b1"));
}

TEST_F(LocalVolumeTest, AHardDiskIsReadInTurnsUntilItProvesTooFastForOne) {
  Medium& disk = client_->MediumOf("a1");
  disk.TakeTurn(cancelled_, [] { return 1 << 20; });
  EXPECT_TRUE(disk.style().in_turns);
  EXPECT_EQ(disk.style().parallel_reads, 1);
  disk.TakeTurn(cancelled_, [] { return uint64_t{1} << 40; });
  EXPECT_FALSE(disk.style().in_turns);
  EXPECT_GT(disk.style().parallel_reads, 1);
}

TEST_F(LocalVolumeTest, ATurnHoldsItsPlaceInTheQueueUntilItEndsEvenByAnError) {
  const Descriptor meeting_point(folder_.path().c_str());
  const auto is_queued = [&] { return ByteLocks(meeting_point.get()).FindOther({}).has_value(); };
  const auto read = [&]() -> uint64_t {
    EXPECT_TRUE(is_queued());
    throw std::bad_alloc();
  };
  EXPECT_THROW(client_->MediumOf("a1").TakeTurn(cancelled_, read), std::bad_alloc);
  EXPECT_FALSE(is_queued());
}

}  // namespace
}  // namespace seekless::system
