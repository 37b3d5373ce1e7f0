#include "system/machine.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <map>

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

  // Adds a process to the control group of that name.
  void Start(int process, int parent, const std::string& program, const std::string& group) {
    const std::string folder = "proc/" + std::to_string(process);
    Write(folder + "/status", "Name:\tany\nPPid:\t" + std::to_string(parent) + "\n");
    std::filesystem::create_symlink(program, root_ / folder / "exe");
    Write("sys/fs/cgroup/" + group + "/cgroup.procs", members_[group] += std::to_string(process) + "\n");
  }

  std::map<std::string, std::string> members_;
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

TEST_F(MachineTest, RanksDivideAQuotaOnlyIfTheyShareIt) {
  Write("proc/self/cgroup", "0::/job/task0\n");
  EXPECT_EQ(ShareOfCpuQuota(4, root_.path()), std::nullopt);
  Write("sys/fs/cgroup/job/cpu.max", "1600000 100000\n");
  EXPECT_EQ(ShareOfCpuQuota(4, root_.path()), 4) << "ranks are taken to share a group whose members are hidden";

  // A container with one rank, its launcher, its worker and a shell.
  const int self = getpid();
  Start(self + 1, 0, "python", "job");
  Start(self, self + 1, "python", "job/task0");
  Start(self + 2, self, "python", "job/task0");
  Start(self + 3, 0, "bash", "job");
  EXPECT_EQ(ShareOfCpuQuota(4, root_.path()), 16);

  for (int rank = 1; rank < 4; ++rank) Start(self + 10 + rank, self + 1, "python", "job/task" + std::to_string(rank));
  Start(self + 20, self + 11, "python", "job/task1");
  EXPECT_EQ(ShareOfCpuQuota(4, root_.path()), 4);
  EXPECT_EQ(ShareOfCpuQuota(3, root_.path()), 6);
  EXPECT_EQ(ShareOfCpuQuota(1, root_.path()), 16);

  Write("sys/fs/cgroup/job/task0/cpu.max", "300000 100000\n");
  EXPECT_EQ(ShareOfCpuQuota(4, root_.path()), 3);
  Write("sys/fs/cgroup/job/cpu.max", "200000 100000\n");
  EXPECT_EQ(CoresOfRank(4, root_.path()), 1);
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
