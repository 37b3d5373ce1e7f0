// JSON in users' files.
#pragma once

#include <string>
#include <string_view>

namespace seekless::converter {

// Code that walks a parsed value recurses, here and in Python.
inline constexpr int kMaxJsonValueDepth = 64;

// Why the text is not one JSON value within that limit. Empty if it is.
std::string FaultOfJson(std::string_view text);

// The message of the JSON library's exception, without its prefix, and safe to print.
std::string DescribeJsonError(const char* what);

}  // namespace seekless::converter
