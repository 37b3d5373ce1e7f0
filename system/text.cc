#include "seekless/text.h"

#include <fmt/core.h>

#include <cstdint>

namespace seekless {
namespace {

struct Character {
  char32_t code = 0;
  size_t length = 0;  // 0 where the bytes are not UTF-8
};

Character FirstCharacter(std::string_view bytes) {
  const auto lead = static_cast<uint8_t>(bytes[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t length = lead >= 0xf8 ? 0 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 0;
  if (length == 0 || length > bytes.size()) return {};
  char32_t code = lead & (0x7f >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((bytes[i] & 0xc0) != 0x80) return {};
    code = code << 6 | (bytes[i] & 0x3f);
  }
  constexpr char32_t kSmallestByLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < kSmallestByLength[length] || code > 0x10ffff || surrogate) return {};
  return {code, length};
}

bool SteersTerminal(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
  const bool line_or_direction = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
                                 code == 0x200e || code == 0x200f || code == 0x61c;
  return control || line_or_direction;
}

}  // namespace

bool IsUtf8(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t length = FirstCharacter(bytes).length;
    if (length == 0) return false;
    bytes.remove_prefix(length);
  }
  return true;
}

std::string Printable(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const Character first = FirstCharacter(bytes);
    if (first.length == 0 || SteersTerminal(first.code)) {
      text += fmt::format("\\x{:02x}", static_cast<uint8_t>(bytes[0]));
      bytes.remove_prefix(1);
    } else {
      text += first.code == '\\' ? "\\\\" : bytes.substr(0, first.length);
      bytes.remove_prefix(first.length);
    }
  }
  return text;
}

}  // namespace seekless
