// How a message proposes options, ready to paste into a shell.
#pragma once

#include <string>
#include <string_view>

#include "converter/notice.h"
#include "seekless/error.h"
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

// Throws UsageError unless the option is empty or has one of these values.
inline void RequireChoice(std::string_view member, std::string_view value, std::initializer_list<const char*> choices) {
  if (value.empty()) return;
  std::string list;
  for (const char* const choice : choices) {
    if (value == choice) return;
    list.append(list.empty() ? "" : " or ").append(choice);
  }
  throw UsageError(internal::Option(member) + " must be " + list + ", not \"" + Printable(value) + '"');
}

// Where to report a layout that looks mistaken. That throws Error, unless the user has accepted the layout.
inline Notice LayoutDoubts(bool is_accepted, const Notice& notice) {
  if (is_accepted) return notice;
  return [](const std::string& doubt) {
    throw Error(doubt + ". To pack the source as it is, add " + internal::Setting("accept_layout", true));
  };
}

}  // namespace seekless::converter
