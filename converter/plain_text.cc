#include "converter/plain_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "seekless/error.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
constexpr std::string_view kDigits = "0123456789";

}  // namespace

bool IsAscii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return (c & 0x80) == 0; });
}

std::string_view Trim(std::string_view text) {
  constexpr std::array kBlanks = {" "sv, "\t"sv, "\n"sv, "\r"sv, "\x1a"sv, "\xc2\xa0"sv, kUtf8Mark};
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : kBlanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

std::vector<std::string_view> SplitLines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) lines.push_back(TakeLine(text));
  return lines;
}

std::vector<std::string_view> SplitWords(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (size_t at = 0; (at = text.find_first_not_of(separators, at)) != std::string_view::npos;) {
    at += words.emplace_back(text.substr(at, text.find_first_of(separators, at) - at)).size();
  }
  return words;
}

std::optional<int64_t> ParseWholeNumber(std::string_view text) {
  int64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec != std::errc()) return {};
  const char* const end = text.data() + text.size();
  const std::string_view rest(parsed.ptr, end);
  if (rest.empty() || rest == ",0" || rest == ",00") return number;
  // 1.000 could be a thousand, and 2E10 a name.
  if ((rest[0] != '.' && rest.substr(1, 1) != "+") || rest == ".000") return {};
  double real = 0;
  if (std::from_chars(text.data(), end, real).ptr != end || real != std::floor(real) || std::abs(real) > 1e15)
    return {};
  return static_cast<int64_t>(real);
}

bool IsNumber(std::string_view text) {
  std::string plain(text.substr(text.starts_with('+') ? 1 : 0));
  std::replace(plain.begin(), plain.end(), ',', '.');
  double number = 0;
  const char* const end = plain.data() + plain.size();
  return !plain.empty() && std::from_chars(plain.data(), end, number).ptr == end;
}

bool IsWordNetId(std::string_view text) {
  return text.size() == 9 && text[0] == 'n' && text.find_first_not_of(kDigits, 1) == std::string_view::npos;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kShownBytes = 120;
  return fmt::format("\"{}{}\"", Printable(text.substr(0, kShownBytes)), text.size() > kShownBytes ? "..." : "");
}

void FailAtLine(uint32_t line, const std::string& cause) {
  throw Error(line == kNoLine ? cause : fmt::format("line {}: {}", line, cause));
}

}  // namespace seekless::converter
