// A web server, with a bearer token, a signed query or a password from ~/.netrc.
#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "system/file.h"
#include "system/remote/environment.h"
#include "system/remote/service.h"

namespace seekless::system {
namespace {

constexpr uint64_t kMostTokenBytes = 64 << 10;
// All that may stand in a path, so that a URL works whether or not it is encoded already.
constexpr std::string_view kPathCharacters = "/%!$&'()*+,;=:@";

std::string BearerToken() {
  const std::string path = FromEnvironment({"SEEKLESS_HTTP_TOKEN_FILE"});
  if (path.empty()) return CheckedSecret(FromEnvironment({"SEEKLESS_HTTP_TOKEN"}), "SEEKLESS_HTTP_TOKEN");
  try {
    std::vector<uint8_t> bytes(kMostTokenBytes);
    bytes.resize(FileSystem::Default().Open(path, Access::kRead)->ReadAt(0, bytes));
    return CheckedSecret(std::string(bytes.begin(), bytes.end()), "SEEKLESS_HTTP_TOKEN_FILE's file");
  } catch (const IoError& error) {
    // As an IoError it would pass for a missing file of the pack. The path could be the token, by mistake.
    throw Error("cannot read the file that SEEKLESS_HTTP_TOKEN_FILE names: " +
                std::generic_category().message(error.code()));
  }
}

std::string ListedOrigin(const std::string& entry) {
  try {
    const Url url = ParseUrl(entry.find("://") == std::string::npos ? "https://" + entry : entry);
    if (url.scheme != "s3" && url.path.empty()) return CanonicalOrigin(url);
  } catch (const UsageError&) {
    // Its advice is about a pack's URL.
  }
  // The entry is not repeated, since it could be the secret, by mistake.
  throw UsageError(
      "SEEKLESS_HTTP_HOSTS must list origins without a path, between commas, as in "
      "https://huggingface.co,http://files.lab:8080");
}

// Whether a token or a query is set, and is meant for this origin. Throws UsageError if nothing says where it may go.
bool HasSecretsFor(const std::string& origin) {
  constexpr const char* kVariables[] = {"SEEKLESS_HTTP_TOKEN_FILE", "SEEKLESS_HTTP_TOKEN", "SEEKLESS_HTTP_QUERY"};
  const auto* const variable =
      std::ranges::find_if(kVariables, [](const char* name) { return !FromEnvironment({name}).empty(); });
  if (variable == std::end(kVariables)) return false;
  std::string list = FromEnvironment({"SEEKLESS_HTTP_HOSTS"});
  std::ranges::replace(list, ',', ' ');
  std::vector<std::string> listed;
  std::istringstream entries(list);
  for (std::string entry; entries >> entry;) listed.push_back(ListedOrigin(entry));
  if (listed.empty()) {
    throw UsageError(fmt::format(
        "{} is set, but SEEKLESS_HTTP_HOSTS does not say which servers may get it. If it is for this pack's server, "
        "set SEEKLESS_HTTP_HOSTS={}. Otherwise name the server that it is for",
        *variable, origin));
  }
  return std::ranges::count(listed, origin) > 0;
}

class WebService final : public Service {
 public:
  explicit WebService(const Url& pack)
      : origin_(CanonicalOrigin(pack)), folder_(origin_ + PercentEncoded(pack.path, kPathCharacters) + "/") {
    HasSecretsFor(origin_);  // so that a wrong setting shows before any request
  }

  // The secrets are read for each request, so new ones take effect at once.
  Request RequestFor(std::string_view file) const override {
    Request request{.url = folder_ + std::string(file), .certificates = certificates_, .uses_netrc = true};
    if (!HasSecretsFor(origin_)) return request;
    const std::string token = BearerToken();
    std::string query = CheckedSecret(FromEnvironment({"SEEKLESS_HTTP_QUERY"}), "SEEKLESS_HTTP_QUERY");
    if (!query.empty() && !query.starts_with('?')) query.insert(0, "?");
    request.url += query;
    request.identity = token + query;
    if (!token.empty()) request.headers.push_back("Authorization: Bearer " + token);
    return request;
  }

  bool Adjust(const Request& refused, const Response& /*response*/) const override {
    return RequestFor("").identity != refused.identity;
  }

  std::string DescribeKeys() const override {
    const Request request = RequestFor("");
    if (!request.headers.empty()) return "the bearer token";
    if (!request.identity.empty()) return "the query in SEEKLESS_HTTP_QUERY";
    return fmt::format(
        "a request without a token. Set SEEKLESS_HTTP_TOKEN and list {} in SEEKLESS_HTTP_HOSTS, or use ~/.netrc",
        origin_);
  }

 private:
  const std::string origin_;
  const std::string folder_;
  const std::string certificates_ = ChosenCertificates();
};

}  // namespace

std::unique_ptr<Service> MakeWebService(const Url& pack) { return std::make_unique<WebService>(pack); }

}  // namespace seekless::system
