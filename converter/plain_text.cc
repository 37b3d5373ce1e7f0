#include "converter/plain_text.h"

#include <fmt/core.h>
#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "seekless/error.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
constexpr std::string_view kDigits = "0123456789";

std::optional<std::string> ConvertToUtf8(std::string_view bytes, const char* encoding) {
  iconv_t conversion = iconv_open("UTF-8", encoding);
  if (conversion == reinterpret_cast<iconv_t>(-1)) return {};
  std::string text(3 * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(conversion, &in, &in_left, &out, &out_left);
  iconv_close(conversion);
  if (in_left > 0) return {};
  text.resize(text.size() - out_left);
  return text;
}

// Without a mark, the zero half of a first ASCII character shows UTF-16.
const char* WideEncoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == 0)) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff") || (bytes.size() > 1 && bytes[0] == 0)) return "UTF-16BE";
  return nullptr;
}

}  // namespace

std::string DecodeText(std::string_view bytes) {
  if (bytes.size() > kMaxLabelFileBytes) throw Error("the file is over the limit of 2 GiB");
  std::optional<std::string> converted;
  if (const char* const encoding = WideEncoding(bytes)) {
    converted = ConvertToUtf8(bytes, encoding);
    if (!converted) throw Error(fmt::format("it starts as {} text, but is not. Save it as UTF-8", encoding));
    bytes = *converted;
  }
  if (bytes.find('\0') != std::string_view::npos) throw Error("it is not a text file. Save it as CSV or plain text");
  if (bytes.starts_with(kUtf8Mark)) bytes.remove_prefix(kUtf8Mark.size());
  std::string text;
  text.reserve(bytes.size() + 1);
  for (size_t i = 0; i < bytes.size(); ++i) {
    // Python's csv module writes \r\r\n on Windows.
    const std::string_view next = bytes.substr(i + 1, 2);
    if (bytes[i] == '\r' && (next.starts_with('\n') || next == "\r\n")) continue;
    text += bytes[i] == '\r' ? '\n' : bytes[i];
  }
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

std::optional<std::string> UnicodeAsUtf8(std::string_view bytes) {
  const char* const encoding = WideEncoding(bytes);
  std::optional<std::string> text = encoding != nullptr ? ConvertToUtf8(bytes, encoding) : std::string(bytes);
  if (text && text->starts_with(kUtf8Mark)) text->erase(0, kUtf8Mark.size());
  return text;
}

std::string AsUtf8(std::string_view name) {
  return IsUtf8(name) ? std::string(name) : ConvertToUtf8(name, "CP1252").value_or(std::string(name));
}

std::string Composed(std::string_view name) {
  std::string text = AsUtf8(name);
  if (IsAscii(text)) return text;
  const std::unique_ptr<void, void (*)(void*)> composed(utf8proc_NFC(reinterpret_cast<const uint8_t*>(text.c_str())),
                                                        std::free);
  return composed ? static_cast<const char*>(composed.get()) : text;
}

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

std::vector<std::string_view> SplitLines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

std::vector<std::string_view> SplitWords(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t at = 0; (at = text.find_first_not_of(" \t", at)) != std::string_view::npos; at += words.back().size()) {
    words.push_back(text.substr(at, text.find_first_of(" \t", at) - at));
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
  if (rest[0] != '.' || rest == ".000") return {};  // which could be a thousand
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
