// Numbers as people read and write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace seekless::tools {

std::string FormatCount(uint64_t count);                         // 1,281,167
std::string FormatCount(uint64_t count, std::string_view noun);  // 1 class, 1,000 classes
std::string FormatBytes(uint64_t bytes);                         // 512 B, 4 GiB, 137.4 GiB
std::string FormatDuration(double seconds);                      // 0.4s, 12s, 3m05s, 2h40m

// Reads 4096, 512MiB, 1.5G or "2 GB", in any letter case. KB, MB, GB and TB are powers of 1000, the others of 1024.
std::optional<uint64_t> ParseBytes(std::string_view text);

}  // namespace seekless::tools
