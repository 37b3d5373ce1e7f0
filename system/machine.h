// The cores and memory that this process may use. `root` stands for "/" in tests.
#pragma once

#include <cstdint>
#include <filesystem>

namespace seekless::system {

// By AllowedCores and the control groups' CPU quota.
int UsableCores(const std::filesystem::path& root = "/");

// The memory that is free or holds only cached files, within the control groups' limits.
uint64_t SpareMemory(const std::filesystem::path& root = "/");

}  // namespace seekless::system
