// One ranged GET, on a connection that the process keeps for the next.
#pragma once

#include <string>
#include <vector>

#include "system/remote/response.h"
#include "system/waiting.h"

namespace seekless::system {

// A connection that brings less than this in a stall's time counts as stalled.
inline constexpr size_t kLeastProgressBytes = 64 << 10;

struct Request {
  std::string url;
  std::vector<std::string> headers;  // they go to no other host than the URL's
  std::string certificates;          // a file to trust in place of the system's
  bool uses_netrc = false;
  // For the service that made the request: what tells its keys from others, and when they were read.
  std::string identity;
  SteadyClock::time_point made = SteadyClock::now();
};

struct Exchange {
  Response response;
  std::string failure;       // why the answer did not come to its end. It holds no URL.
  bool is_hopeless = false;  // the failure would only come again
  std::string target;        // where redirects led, if there were any. It may hold a secret.
};

// Asks for the bytes from `offset` on that fill `out`, which is not empty. It follows redirects, and starts at
// `known_target` unless that is empty. It gives up once little has arrived for `stall_limit`. Thread-safe, and open to
// an Interruption.
Exchange Send(const Request& request, const std::string& known_target, uint64_t offset, std::span<uint8_t> out,
              Seconds stall_limit);

}  // namespace seekless::system
