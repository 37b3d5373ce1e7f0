#include "system/remote/url.h"

#include <fmt/core.h>

#include <algorithm>

#include "seekless/error.h"

namespace seekless::system {
namespace {

bool IsAlphanumericOr(char c, std::string_view others) {
  const bool is_letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
  return is_letter || (c >= '0' && c <= '9') || others.find(c) != std::string_view::npos;
}

bool AllAlphanumericOr(std::string_view text, std::string_view others) {
  return std::all_of(text.begin(), text.end(), [&](char c) { return IsAlphanumericOr(c, others); });
}

// In lower case. Empty if there is none.
std::string SchemeOf(std::string_view text) {
  const size_t end = text.find(":/");
  if (end == std::string_view::npos || !AllAlphanumericOr(text.substr(0, end), "+-.")) return {};
  std::string scheme(text.substr(0, end));
  for (char& c : scheme) c |= 0x20;
  return scheme;
}

bool IsOurScheme(std::string_view scheme) { return scheme == "s3" || scheme == "http" || scheme == "https"; }

bool IsHostAndPort(std::string_view authority) {
  const size_t bracket = authority.starts_with('[') ? authority.find(']') : 0;
  const size_t colon = std::min(authority.find(':', bracket), authority.size());
  return bracket != std::string_view::npos && colon > 0 && AllAlphanumericOr(authority, "-._:[]") &&
         authority.find_first_not_of("0123456789", colon + 1) == std::string_view::npos;
}

}  // namespace

bool IsUrl(const Path& location) {
  const std::string scheme = SchemeOf(location.native());
  if (scheme.empty() || (!IsOurScheme(scheme) && location.native().compare(scheme.size(), 3, "://") != 0)) return false;
  std::error_code ignored;
  return !std::filesystem::exists(location, ignored);
}

Url ParseUrl(std::string_view text) {
  Url url{SchemeOf(text)};
  if (url.scheme.empty()) throw UsageError("a URL starts with s3://, https:// or http://");
  const auto refuse = [&](std::string_view cause) { throw UsageError(fmt::format("{}://... {}", url.scheme, cause)); };
  if (!IsOurScheme(url.scheme)) {
    refuse(
        "is a kind of URL that Seekless does not read. It reads s3://, https:// and http://. For Google's storage, "
        "write s3:// and set AWS_ENDPOINT_URL=https://storage.googleapis.com");
  }
  text.remove_prefix(url.scheme.size() + 2);
  if (text.starts_with('/')) text.remove_prefix(1);
  while (text.ends_with('/')) text.remove_suffix(1);
  url.authority = text.substr(0, text.find('/'));
  url.path = text.substr(url.authority.size());

  const bool is_s3 = url.scheme == "s3";
  const bool is_valid =
      is_s3 ? !url.authority.empty() && AllAlphanumericOr(url.authority, "-._") : IsHostAndPort(url.authority);
  // A password may have a slash in it, which puts its end in the path.
  const bool has_password =
      text.find('@') != std::string_view::npos && (!is_valid || (url.authority.ends_with(':') && !url.path.empty()));
  if (has_password || text.find('?') != std::string_view::npos) {
    refuse(fmt::format("has a password or a query, which would end up in logs and checkpoints. Leave it out, and {}",
                       is_s3 ? "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                             : "use SEEKLESS_HTTP_QUERY, SEEKLESS_HTTP_TOKEN or ~/.netrc"));
  }
  if (!is_valid) refuse(is_s3 ? "does not start with a bucket's name" : "does not start with a host's name");
  return url;
}

std::string CanonicalOrigin(const Url& url) {
  std::string origin = url.Origin();
  for (char& c : origin) c |= c >= 'A' && c <= 'Z' ? 0x20 : 0;
  if (origin.ends_with(url.scheme == "https" ? ":443" : ":80")) origin.resize(origin.rfind(':'));
  return origin;
}

std::string PercentEncoded(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    const bool stays = IsAlphanumericOr(c, "-._~") || keep.find(c) != std::string_view::npos;
    encoded += stays ? std::string(1, c) : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  }
  return encoded;
}

}  // namespace seekless::system
