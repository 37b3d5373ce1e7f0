#include "system/machine.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "seekless/internal/launcher.h"
#include "system/cores.h"

namespace seekless::system {
namespace {

using std::filesystem::path;

// The number that follows the word `key` in a file, or the first word if there is no key. "max" and -1 are no numbers.
std::optional<uint64_t> NumberIn(const path& file, std::string_view key = {}) {
  std::ifstream in(file);
  for (std::string word; !key.empty() && in >> word && word != key;) {
  }
  int64_t number = 0;
  if (in >> number && number >= 0) return number;
  return std::nullopt;
}

// The folders of this process's control group and its ancestors, in version 2 and in version 1's `controller`.
std::vector<path> ControlGroups(const path& root, const std::string& controller) {
  std::vector<path> folders;
  std::ifstream in(root / "proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(in, id, ':') && std::getline(in, controllers, ':') && std::getline(in, group);) {
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    folders.push_back(root / "sys/fs/cgroup" / controllers);
    for (const path& part : path(group).relative_path()) folders.push_back(folders.back() / part);
  }
  return folders;
}

std::optional<uint64_t> CpuQuota(const path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return (quota + period - 1) / period;
}

// The process, its parent, and so on.
std::vector<uint64_t> Ancestry(const path& root, uint64_t process) {
  std::vector<uint64_t> line;
  while (process != 0 && std::ranges::count(line, process) == 0) {
    line.push_back(process);
    process = NumberIn(root / "proc" / std::to_string(process) / "status", "PPid:").value_or(0);
  }
  return line;
}

// A quota may be a whole job's, or that of a container with one rank. So this counts the processes under it that could
// be ranks: those that run this program, other than this process's launchers and workers.
int RanksInGroup(const path& root, const path& group, int ranks) {
  std::error_code error;
  if (ranks == 1 || !exists(group / "cgroup.procs", error)) return ranks;
  const auto program_of = [&](uint64_t process) {
    std::error_code gone;
    return read_symlink(root / "proc" / std::to_string(process) / "exe", gone);
  };
  const uint64_t self = getpid();
  const path own_program = program_of(self);
  const std::vector<uint64_t> launchers = Ancestry(root, self);
  int found = 1;
  for (std::filesystem::recursive_directory_iterator entry(group, error), end; entry != end; entry.increment(error)) {
    if (entry->path().filename() != "cgroup.procs") continue;
    std::ifstream processes(entry->path());
    for (uint64_t process = 0; found < ranks && processes >> process;) {
      found += program_of(process) == own_program && std::ranges::count(launchers, process) == 0 &&
               std::ranges::count(Ancestry(root, process), self) == 0;
    }
  }
  return found;
}

struct MemoryFiles {
  const char* limit;
  const char* usage;
  const char* active_cache;
  const char* inactive_cache;
};

constexpr MemoryFiles kMemoryFiles[] = {
    {"memory.max", "memory.current", "active_file", "inactive_file"},
    {"memory.high", "memory.current", "active_file", "inactive_file"},
    {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file", "total_inactive_file"},
};

}  // namespace

int UsableCores(const path& root) { return CoresOfRank(1, root); }

int CoresOfRank(int ranks, const path& root) {
  const std::optional<cpu_set_t> mask = AllowedCores();
  const auto all = static_cast<int>(std::thread::hardware_concurrency());
  const int allowed = mask ? CPU_COUNT(&*mask) : all;
  // Slurm, MPI and Kubernetes may have bound each rank to cores of its own, and then it should use them all. If the
  // ranks share these cores after all, too many threads cost far less than too few would.
  const bool may_be_own_share = int64_t{allowed} * ranks <= all;
  const int share = may_be_own_share ? allowed : allowed / ranks;
  return std::max(1, std::min(share, ShareOfCpuQuota(ranks, root).value_or(share)));
}

std::optional<int> ShareOfCpuQuota(int ranks, const path& root) {
  std::optional<int> least;
  for (const path& group : ControlGroups(root, "cpu")) {
    const std::optional<uint64_t> quota = CpuQuota(group);
    if (!quota) continue;
    const uint64_t sharers = RanksInGroup(root, group, ranks);
    least = static_cast<int>(std::min<uint64_t>((*quota + sharers - 1) / sharers, least.value_or(INT_MAX)));
  }
  return least;
}

uint64_t SpareMemory(const path& root) {
  uint64_t spare = NumberIn(root / "proc/meminfo", "MemAvailable:").value_or(0) * 1024;
  for (const path& group : ControlGroups(root, "memory")) {
    for (const MemoryFiles& files : kMemoryFiles) {
      const std::optional<uint64_t> limit = NumberIn(group / files.limit);
      if (!limit) continue;
      const uint64_t allowed = *limit + NumberIn(group / "memory.stat", files.active_cache).value_or(0) +
                               NumberIn(group / "memory.stat", files.inactive_cache).value_or(0);
      spare = std::min(spare, allowed - std::min(allowed, NumberIn(group / files.usage).value_or(0)));
    }
  }
  return spare;
}

}  // namespace seekless::system

int seekless::internal::CoresOfRank(int ranks) { return system::CoresOfRank(ranks); }
