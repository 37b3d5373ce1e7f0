#include "system/remote/response.h"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "system/remote/url.h"

namespace seekless::system {
namespace {

constexpr size_t kMostErrorBodyBytes = 4096;
constexpr size_t kLongestWord = 48;

// What follows the first `mark`. Empty if there is none.
std::string_view TextAfter(std::string_view text, std::string_view mark) {
  const size_t at = text.find(mark);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + mark.size());
}

std::string_view WithoutIndent(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

std::optional<uint64_t> LeadingNumber(std::string_view text) {
  text = WithoutIndent(text);
  uint64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

std::string LeadingWord(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of("< \r\n"));
  return word.size() <= kLongestWord && PercentEncoded(word, "") == word ? std::string(word) : std::string();
}

}  // namespace

void Response::AddHeader(std::string_view line) {
  const auto is = [&](std::string_view start) {
    return line.size() >= start.size() && strncasecmp(line.data(), start.data(), start.size()) == 0;
  };
  if (received_ > 0 || unwanted_ > 0) return;  // a trailer
  const std::string_view value = WithoutIndent(TextAfter(line, ":"));
  if (is("HTTP/")) {
    head_ = {static_cast<int>(std::min<uint64_t>(LeadingNumber(TextAfter(line, " ")).value_or(0), 999))};
  } else if (is("Content-Length:")) {
    head_.content_bytes = LeadingNumber(value);
  } else if (is("Content-Range:")) {
    head_.range_begin = LeadingNumber(TextAfter(value, " "));
    head_.file_bytes = LeadingNumber(TextAfter(value, "/"));
  } else if (is("Retry-After:")) {
    head_.retry_after_seconds = std::max(head_.retry_after_seconds, LeadingNumber(value).value_or(0));
  } else if (is("RateLimit:")) {
    // As in `"resolvers";r=0;t=120`, or in the earlier form `limit=100, remaining=0, reset=120`.
    const uint64_t reset = LeadingNumber(TextAfter(TextAfter(value, "=0"), "t=")).value_or(0);
    head_.retry_after_seconds = std::max(head_.retry_after_seconds, reset);
  } else if (is("x-amz-bucket-region:")) {
    head_.region = LeadingWord(value);
  }
}

bool Response::AddBody(std::string_view bytes) {
  if (head_.status == 200 && received_ == 0 && unwanted_ == 0) {
    const size_t first = bytes.find_first_not_of(" \t\r\n\xef\xbb\xbf");  // with the bytes of a byte-order mark
    head_.is_page |= first != std::string_view::npos && bytes[first] == '<';
  }
  if (!has_file()) {
    error_body_ += bytes.substr(0, kMostErrorBodyBytes - error_body_.size());
    return error_body_.size() < kMostErrorBodyBytes;
  }
  // A server that ignores the range sends the file from its start.
  const uint64_t begin = head_.status == 200 ? 0 : head_.range_begin.value_or(UINT64_MAX);
  if (begin > offset_) return false;
  const size_t early = std::min<uint64_t>(offset_ - begin - unwanted_, bytes.size());
  const size_t wanted = std::min(bytes.size() - early, out_.size() - received_);
  if (wanted > 0) std::memcpy(out_.data() + received_, bytes.data() + early, wanted);
  unwanted_ += early;
  received_ += wanted;
  return early + wanted == bytes.size();
}

std::string Response::ErrorCode() const { return LeadingWord(TextAfter(error_body_, "<Code>")); }

std::string Response::BucketRegion() const {
  return head_.region.empty() ? LeadingWord(TextAfter(error_body_, "<Region>")) : head_.region;
}

}  // namespace seekless::system
