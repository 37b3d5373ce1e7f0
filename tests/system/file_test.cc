#include "system/file.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "tests/support/files.h"

namespace seekless::system {
namespace {

TEST(File, ReservesNothingWhereItCannotReserveAll) {
  const testing::TempDir dir;
  const auto file = FileSystem::Default().Open(dir / "file", Access::kCreate);
  EXPECT_THROW(file->Preallocate(2 * std::filesystem::space(dir.path()).capacity), IoError);
  struct stat status {};
  ASSERT_EQ(stat((dir / "file").c_str(), &status), 0);
  EXPECT_EQ(status.st_blocks, 0);
}

}  // namespace
}  // namespace seekless::system
