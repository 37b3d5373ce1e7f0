// AWS's keys and settings. Beyond the environment, finding them is left to AWS's own tools.
#pragma once

#include <string>

namespace seekless::system {

struct AwsKeys {
  std::string id;  // empty where there are none
  std::string secret;
  std::string session_token;
  std::string source;  // for messages: where they are from, or why there are none
};

struct AwsProfile {
  AwsKeys keys;
  std::string region;
  std::string endpoint;          // empty for Amazon's
  std::string addressing_style;  // "virtual", "path", or anything else for the default
  std::string doubt;             // if the endpoint is unknown, why that is. Then no request may be made.
};

enum class KeySearch {
  kIfCheap,  // only in passing, while the endpoint is looked up
  kAlways,
};

// The environment's settings, and the profile's where those leave something open. For the profile it asks botocore, and
// for keys also the AWS CLI, in a process of their own. That takes about a second.
AwsProfile FindAwsProfile(KeySearch search);

}  // namespace seekless::system
