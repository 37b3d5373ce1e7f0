#include "system/machine.h"

#include <algorithm>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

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

int UsableCores(const path& root) {
  const std::optional<cpu_set_t> mask = AllowedCores();
  uint64_t cores = mask ? CPU_COUNT(&*mask) : std::thread::hardware_concurrency();
  for (const path& group : ControlGroups(root, "cpu")) cores = std::min(cores, CpuQuota(group).value_or(cores));
  return std::max(1, static_cast<int>(cores));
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
