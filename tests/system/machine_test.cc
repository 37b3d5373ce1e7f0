#include "system/machine.h"

#include <gtest/gtest.h>

#include "format/bytes.h"
#include "tests/support/files.h"

namespace seekless::system {
namespace {

class MachineTest : public ::testing::Test {
 protected:
  MachineTest() { Write("proc/meminfo", "MemTotal: 9000 kB\nMemFree: 10 kB\nMemAvailable: 8000 kB\n"); }
  void Write(const std::string& name, std::string_view text) {
    testing::WriteFile(root_ / name, format::AsBytes(text));
  }

  testing::TempDir root_;
};

TEST_F(MachineTest, WithoutALimitTheAvailableMemoryIsSpare) {
  Write("proc/self/cgroup", "0::/\n");
  Write("sys/fs/cgroup/memory.max", "max\n");
  Write("sys/fs/cgroup/cpu.max", "max 100000\n");
  EXPECT_EQ(SpareMemory(root_.path()), 8000U * 1024);
  EXPECT_EQ(UsableCores(root_.path()), UsableCores("/nonexistent"));
}

TEST_F(MachineTest, AnAncestorsLimitCountsAndCachedFilesAreSpare) {
  Write("proc/self/cgroup", "0::/job/step\n");
  Write("sys/fs/cgroup/job/memory.max", "5000\n");
  Write("sys/fs/cgroup/job/memory.current", "4000\n");
  Write("sys/fs/cgroup/job/memory.stat", "anon 1000\ninactive_file 2000\nactive_file 500\n");
  Write("sys/fs/cgroup/job/step/memory.max", "max\n");
  Write("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
  EXPECT_EQ(SpareMemory(root_.path()), 3500U);
  EXPECT_EQ(UsableCores(root_.path()), 1);
}

TEST_F(MachineTest, ReadsVersionOneGroups) {
  Write("proc/self/cgroup", "4:memory:/job\n3:cpu,cpuacct:/job\n2:cpuset:/\n");
  Write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "5000\n");
  Write("sys/fs/cgroup/memory/job/memory.usage_in_bytes", "4000\n");
  Write("sys/fs/cgroup/memory/job/memory.stat", "total_inactive_file 200\n");
  Write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "100000\n");
  Write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(SpareMemory(root_.path()), 1200U);
  EXPECT_EQ(UsableCores(root_.path()), 1);
}

}  // namespace
}  // namespace seekless::system
