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
  std::string endpoint;
};

AwsKeys AwsKeysInEnvironment();

// Whether there is a configuration file, which may name an endpoint.
bool HasAwsConfiguration();

// Asks botocore, or else the AWS CLI, in a process of its own. That takes about a second.
AwsProfile AskAwsTools();

}  // namespace seekless::system
