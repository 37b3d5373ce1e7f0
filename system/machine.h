// The cores and memory that this process may use. `root` stands for "/" in tests.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace seekless::system {

// By AllowedCores and the control groups' CPU quota.
int UsableCores(const std::filesystem::path& root = "/");

// The cores for one of `ranks` ranks on this machine: its share of AllowedCores, within its ShareOfCpuQuota.
int CoresOfRank(int ranks, const std::filesystem::path& root = "/");

// The control groups' CPU quota in cores, divided among those of the `ranks` that are under it. Rounded up. Nothing if
// there is no quota.
std::optional<int> ShareOfCpuQuota(int ranks, const std::filesystem::path& root = "/");

// The memory that is free or holds only cached files, within the control groups' limits.
uint64_t SpareMemory(const std::filesystem::path& root = "/");

}  // namespace seekless::system
