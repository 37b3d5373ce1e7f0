// A web server, with a bearer token, a signed query or a password from ~/.netrc.
#include <fmt/core.h>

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

class WebService final : public Service {
 public:
  explicit WebService(const Url& pack) : folder_(pack.Origin() + PercentEncoded(pack.path, kPathCharacters) + "/") {}

  // The secrets are read for each request, so new ones take effect at once.
  Request RequestFor(std::string_view file) const override {
    const std::string token = BearerToken();
    std::string query = CheckedSecret(FromEnvironment({"SEEKLESS_HTTP_QUERY"}), "SEEKLESS_HTTP_QUERY");
    if (!query.empty() && !query.starts_with('?')) query.insert(0, "?");
    Request request{.url = folder_ + std::string(file) + query,
                    .certificates = certificates_,
                    .uses_netrc = true,
                    .identity = token + query};
    if (!token.empty()) request.headers.push_back("Authorization: Bearer " + token);
    return request;
  }

  bool Adjust(const Request& refused, const Response& /*response*/) const override {
    return RequestFor("").identity != refused.identity;
  }

  std::string DescribeKeys() const override {
    const Request request = RequestFor("");
    if (!request.headers.empty()) return "the bearer token";
    return request.identity.empty() ? "a request without a token. Set SEEKLESS_HTTP_TOKEN, or use ~/.netrc"
                                    : "the query in SEEKLESS_HTTP_QUERY";
  }

 private:
  const std::string folder_;
  const std::string certificates_ = ChosenCertificates();
};

}  // namespace

std::unique_ptr<Service> MakeWebService(const Url& pack) { return std::make_unique<WebService>(pack); }

}  // namespace seekless::system
