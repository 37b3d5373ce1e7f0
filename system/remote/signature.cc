#include "system/remote/signature.h"

#include <fmt/core.h>

#include <utility>

#include "seekless/internal/hex.h"
#include "system/remote/libraries.h"

namespace seekless::system {

using internal::ToHex;

std::vector<std::string> SigningHeaders(const Url& object, const std::string& region, const AwsKeys& keys,
                                        std::time_t now) {
  std::tm utc{};
  gmtime_r(&now, &utc);
  const std::string day = fmt::format("{:04}{:02}{:02}", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday);
  const std::string time = fmt::format("{}T{:02}{:02}{:02}Z", day, utc.tm_hour, utc.tm_min, utc.tm_sec);
  const std::string no_body = ToHex(Sha256(""));

  // In the order of the alphabet.
  std::vector<std::pair<std::string_view, std::string_view>> signed_headers = {
      {"host", object.authority}, {"x-amz-content-sha256", no_body}, {"x-amz-date", time}};
  if (!keys.session_token.empty()) signed_headers.emplace_back("x-amz-security-token", keys.session_token);
  std::vector<std::string> headers;
  std::string names;
  std::string lines;
  for (const auto& [name, value] : signed_headers) {
    headers.push_back(fmt::format("{}: {}", name, value));
    names += fmt::format("{}{}", names.empty() ? "" : ";", name);
    lines += fmt::format("{}:{}\n", name, value);
  }

  const std::string canonical = fmt::format("GET\n{}\n\n{}\n{}\n{}", object.path, lines, names, no_body);
  const std::string scope = fmt::format("{}/{}/s3/aws4_request", day, region);
  std::string key = "AWS4" + keys.secret;
  for (const char* part : {day.c_str(), region.c_str(), "s3", "aws4_request"}) key = HmacSha256(key, part);
  const std::string signature =
      HmacSha256(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, ToHex(Sha256(canonical))));
  headers.push_back(fmt::format("Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                                keys.id, scope, names, ToHex(signature)));
  return headers;
}

}  // namespace seekless::system
