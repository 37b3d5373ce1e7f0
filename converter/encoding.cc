#include "converter/encoding.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "converter/plain_text.h"
#include "seekless/error.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless::converter {

void TextDecoder::Start(std::string_view& bytes) {
  using namespace std::string_view_literals;
  constexpr std::array kMarks = {std::pair("\xef\xbb\xbf"sv, "UTF-8"), std::pair("\xff\xfe\0\0"sv, "UTF-32LE"),
                                 std::pair("\0\0\xfe\xff"sv, "UTF-32BE"), std::pair("\xff\xfe"sv, "UTF-16LE"),
                                 std::pair("\xfe\xff"sv, "UTF-16BE")};
  if (encoding_.empty()) encoding_ = "UTF-8";
  for (const auto& [mark, encoding] : kMarks) {
    if (!bytes.starts_with(mark)) continue;
    bytes.remove_prefix(mark.size());
    encoding_ = encoding;
    break;
  }
  iconv_t conversion = iconv_open("UTF-8", encoding_.c_str());
  if (reinterpret_cast<intptr_t>(conversion) == -1) {
    throw UsageError(fmt::format("{} {} is unknown. Give a name that iconv -l lists, such as cp1252, gbk or shift_jis",
                                 internal::Option("encoding"), Quoted(encoding_)));
  }
  conversion_.reset(conversion);
}

std::string TextDecoder::Decode(std::string_view bytes, bool is_last) {
  if (!conversion_) Start(bytes);
  if (!unfinished_.empty()) bytes = unfinished_.append(bytes);
  std::string text;
  text.reserve(bytes.size() + 1);
  char* in = const_cast<char*>(bytes.data());
  size_t in_left = bytes.size();
  const auto convert = [&](char** from) {
    std::array<char, 16 << 10> block;
    char* out = block.data();
    size_t out_left = block.size();
    const int error = iconv(conversion_.get(), from, &in_left, &out, &out_left) == SIZE_MAX ? errno : 0;
    text.append(block.data(), out);
    return error;
  };
  int error = bytes.empty() ? 0 : E2BIG;
  while (error == E2BIG) error = convert(&in);
  if (is_last && error == 0) convert(nullptr);  // some encodings hold a letter back, in case an accent follows

  // A zero byte is valid in UTF-8, but shows a binary file, or UTF-16 without its mark.
  const size_t good = std::min(text.size(), text.find('\0'));
  line_ += std::ranges::count(std::string_view(text).substr(0, good), '\n');
  if (good < text.size()) {
    throw CorruptDataError(
        fmt::format("line {}: it has a zero byte, so it is not plain text. Save a spreadsheet as CSV. For UTF-16 "
                    "without a byte-order mark, give {} utf-16le",
                    line_, internal::Option("encoding")));
  }
  if (error == EILSEQ || (error == EINVAL && is_last) || !IsUtf8(text)) {
    throw CorruptDataError(
        fmt::format("line {}: it is not {} text. Save it as UTF-8, or name its encoding with {}, "
                    "such as cp1252, gbk or utf-16le",
                    line_, Printable(encoding_), internal::Option("encoding")));
  }
  unfinished_ = std::string(bytes.substr(bytes.size() - in_left));
  return text;
}

std::string DecodeLines(std::string_view bytes, const std::string& encoding) {
  std::string text = TextDecoder(encoding).Decode(bytes);
  size_t kept = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    // Python's csv module writes \r\r\n on Windows.
    if (text[i] == '\r' && (text[i + 1] == '\n' || text.compare(i + 1, 2, "\r\n") == 0)) continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

}  // namespace seekless::converter
