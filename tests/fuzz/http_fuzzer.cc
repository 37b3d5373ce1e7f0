// A server's answer, and a URL. Neither may reach outside its memory, nor bring a secret into a message.
#include <algorithm>

#include "system/remote/response.h"
#include "system/remote/url.h"
#include "tests/fuzz/harness.h"

namespace seekless::fuzz {
namespace {

constexpr uint64_t kWantedOffset = 3;
constexpr size_t kWantedBytes = 8;
constexpr size_t kBodyPieceBytes = 5;

void FuzzAnswer(std::string_view text) {
  Buffer out(kWantedBytes);
  system::Response response(kWantedOffset, out);
  for (bool in_head = true; in_head && !text.empty();) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    response.AddHeader(line);
    text.remove_prefix(line.size());
    in_head = line != "\r\n";
  }
  for (size_t at = 0; at < text.size() && response.AddBody(text.substr(at, kBodyPieceBytes));) at += kBodyPieceBytes;

  Require(response.unwanted_bytes() <= kWantedOffset, "only what lies before the range is passed over");
  Require(format::AsText(Bytes(out).first(response.received_bytes())) ==
              text.substr(response.unwanted_bytes(), response.received_bytes()),
          "the bytes are the body's");
  Require(response.has_file() || response.received_bytes() == 0, "an error's body is not data");
  for (const std::string& word : {response.ErrorCode(), response.BucketRegion()}) {
    Require(word.find_first_of("/@:?# \r\n") == std::string::npos, "a word cannot change an address or a header");
  }
}

void FuzzUrl(std::string_view text) {
  system::Url url;
  try {
    url = system::ParseUrl(text);
  } catch (const UsageError&) {
    return;
  }
  Require(url.authority.find('@') == std::string::npos && url.Text().find('?') == std::string::npos,
          "it has no password and no query");
  Require(system::ParseUrl(url.Text()).Text() == url.Text(), "its text names the same place");
}

}  // namespace

std::vector<Buffer> Seeds() {
  return {ToBuffer("HTTP/1.1 206 Partial\r\nContent-Range: bytes 3-10/20\r\nContent-Length: 8\r\n\r\n34567890"),
          ToBuffer("HTTP/1.1 200 OK\r\nContent-Length: 14\r\n\r\n01234567890123"),
          ToBuffer("HTTP/1.1 400 Bad\r\nRetry-After: 1\r\nx-amz-bucket-region: a-1\r\n\r\n<Code>A</Code><Region>b<"),
          ToBuffer("HTTP/1.1 200 OK\r\nRateLimit: \"a\";r=0;t=9\r\n\r\n <html>Try later</html>"),
          ToBuffer("s3://bucket/a b/train.pack/"),
          ToBuffer("https://[::1]:8443/p"),
          ToBuffer("http:/user:pass@host/p?q")};
}

void Fuzz(Bytes input) {
  FuzzAnswer(format::AsText(input));
  FuzzUrl(format::AsText(input));
}

}  // namespace seekless::fuzz
