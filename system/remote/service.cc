#include "system/remote/service.h"

#include <fmt/core.h>

#include <algorithm>

#include "seekless/error.h"
#include "system/remote/environment.h"

namespace seekless::system {

std::string CheckedSecret(std::string_view secret, std::string_view source) {
  constexpr std::string_view kSpace = " \t\r\n";
  secret.remove_prefix(std::min(secret.find_first_not_of(kSpace), secret.size()));
  secret = secret.substr(0, secret.find_last_not_of(kSpace) + 1);
  if (std::any_of(secret.begin(), secret.end(), [](uint8_t byte) { return byte < ' '; })) {
    throw UsageError(fmt::format("{} has a line break or another control character in it", source));
  }
  return std::string(secret);
}

std::string ChosenCertificates() { return FromEnvironment({"SSL_CERT_FILE", "CURL_CA_BUNDLE"}); }

}  // namespace seekless::system
