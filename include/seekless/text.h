// Paths and class names are bytes, not necessarily UTF-8, and may hold anything.
#pragma once

#include <string>
#include <string_view>

namespace seekless {

bool IsUtf8(std::string_view bytes);

// Returns UTF-8 that is safe on a terminal and in a tab-separated line. Invalid bytes, and those of control,
// line-breaking and direction-changing characters, become \xNN. A backslash is doubled.
std::string Printable(std::string_view bytes);

}  // namespace seekless
