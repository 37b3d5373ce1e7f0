// Text files as editors and spreadsheets save them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/joined_names.h"

namespace seekless::converter {

using format::Composed;

bool IsAscii(std::string_view text);

// Removes white space from both ends, no-break spaces and stray byte order marks included.
std::string_view Trim(std::string_view text);

// Removes the first line from `text`, and returns it without its end.
std::string_view TakeLine(std::string_view& text);
std::vector<std::string_view> SplitLines(std::string_view text);
// No word is empty.
std::vector<std::string_view> SplitWords(std::string_view text, std::string_view separators = " \t");

// Takes 7, -7, 007, and the 7.0 or 7.00e+00 that a column of floats gives.
std::optional<int64_t> ParseWholeNumber(std::string_view text);

// Whether all of the text is a number, such as 0.37, 0,37, 1e-3 or NaN.
bool IsNumber(std::string_view text);

// Whether this is a WordNet id, such as ImageNet's n01440764.
bool IsWordNetId(std::string_view text);

// A user's text inside a message: in quotes, printable, and not too long.
std::string Quoted(std::string_view text);

// Throws Error. The line is left out of the message where it is kNoLine.
inline constexpr uint32_t kNoLine = 0;
[[noreturn]] void FailAtLine(uint32_t line, const std::string& cause);

}  // namespace seekless::converter
