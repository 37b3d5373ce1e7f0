#include "seekless/text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <cstdint>

namespace seekless {
namespace {

struct Character {
  char32_t code = 0;
  size_t length = 0;  // 0 where the bytes are not UTF-8
};

Character FirstCharacter(std::string_view bytes) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t length =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(bytes.data()), std::ssize(bytes), &code);
  return length > 0 ? Character{static_cast<char32_t>(code), static_cast<size_t>(length)} : Character();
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
