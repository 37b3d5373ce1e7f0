#pragma once

#include <string>
#include <string_view>

#include "system/volume.h"

namespace seekless::system {

// It holds no secret, so it may be shown and saved.
struct Url {
  std::string scheme;     // "s3", "http" or "https"
  std::string authority;  // a bucket, or a host and perhaps a port
  std::string path;       // as it was written, without a slash at the end

  std::string Origin() const { return scheme + "://" + authority; }
  std::string Text() const { return Origin() + path; }
};

// Whether it looks like a URL, and no local file has that name. For our own schemes one slash is enough, since
// Python's pathlib turns s3://bucket into s3:/bucket.
bool IsUrl(const Path& location);

// Throws UsageError, which repeats only the scheme, since the rest may hold a key.
Url ParseUrl(std::string_view text);

// In lower case and without a default port, so that two ways to write an origin compare equal.
std::string CanonicalOrigin(const Url& url);

// Encodes all but letters, digits, "-._~" and the characters in `keep`.
std::string PercentEncoded(std::string_view text, std::string_view keep);

}  // namespace seekless::system
