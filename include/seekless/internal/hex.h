// Bytes as lower-case hexadecimal digits.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace seekless::internal {

inline constexpr std::string_view kHexDigits = "0123456789abcdef";

inline std::string ToHex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += {kHexDigits[byte >> 4 & 15], kHexDigits[byte & 15]};
  return hex;
}

inline std::optional<std::string> ParseHex(std::string_view hex) {
  if (hex.size() % 2 != 0 || hex.find_first_not_of(kHexDigits) != std::string_view::npos) return std::nullopt;
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(kHexDigits.find(hex[i]) << 4 | kHexDigits.find(hex[i + 1]));
  }
  return bytes;
}

}  // namespace seekless::internal
