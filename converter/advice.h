// Options as a note proposes them, ready to paste into a shell.
#pragma once

#include <string>
#include <string_view>

#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless::converter {

inline std::string OptionAdvice(std::string_view member, std::string_view value) {
  std::string advice = internal::Option(member) + " '";
  for (const char c : Printable(value)) advice += c == '\'' ? "'\\''" : std::string(1, c);
  return advice + "'";
}

inline std::string ImagesAdvice(std::string_view pattern) { return OptionAdvice("images", pattern); }

inline std::string FieldAdvice(std::string_view name, std::string_view kind, std::string_view from) {
  return OptionAdvice("fields", std::string(name).append(":").append(kind).append("=").append(from));
}

}  // namespace seekless::converter
