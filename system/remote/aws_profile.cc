#include "system/remote/aws_profile.h"

#include <nlohmann/json.hpp>

#include "seekless/internal/python_program.h"
#include "system/program.h"
#include "system/remote/environment.h"
#include "system/remote/service.h"

namespace seekless::system {
namespace {

constexpr Seconds kToolTimeLimit{60};

// It prints what `aws configure export-credentials` does, and more. An exception's text may hold a secret.
constexpr const char* kAskBotocore = R"(
import sys
sys.path = [folder for folder in sys.path if folder]
import json, botocore.session
answer = {}
try:
    session = botocore.session.Session()
    profile = session.get_scoped_config()
    services = session.full_config.get("services", {}).get(profile.get("services"), {})
    answer["Endpoint"] = services.get("s3", {}).get("endpoint_url") or profile.get("endpoint_url")
    answer["Region"] = profile.get("region")
    if found := session.get_credentials():
        answer.update(zip(("AccessKeyId", "SecretAccessKey", "SessionToken"), found.get_frozen_credentials()))
except Exception as error:
    answer["Failure"] = type(error).__name__
print(json.dumps(answer))
)";

std::optional<AwsProfile> AskAwsTool(const std::string& tool, const std::vector<std::string>& command) {
  const std::optional<std::string> output = OutputOfProgram(command, kToolTimeLimit);
  const nlohmann::json answer = nlohmann::json::parse(output.value_or(""), nullptr, /*allow_exceptions=*/false);
  if (!answer.is_object()) return std::nullopt;
  const auto text = [&](const char* name) {
    const auto found = answer.find(name);
    return found != answer.end() && found->is_string() ? CheckedSecret(found->get<std::string>(), tool + "'s answer")
                                                       : std::string();
  };
  AwsKeys keys{text("AccessKeyId"), text("SecretAccessKey"), text("SessionToken"), tool};
  if (keys.id.empty()) keys.source += text("Failure").empty() ? " found none" : " failed with " + text("Failure");
  return AwsProfile{keys, text("Region"), text("Endpoint")};
}

}  // namespace

AwsKeys AwsKeysInEnvironment() {
  const auto read = [](const char* name) { return CheckedSecret(FromEnvironment({name}), name); };
  return {read("AWS_ACCESS_KEY_ID"), read("AWS_SECRET_ACCESS_KEY"), read("AWS_SESSION_TOKEN"), "the environment"};
}

bool HasAwsConfiguration() {
  const std::string chosen = FromEnvironment({"AWS_CONFIG_FILE"});
  std::error_code ignored;
  return std::filesystem::exists(chosen.empty() ? FromEnvironment({"HOME"}) + "/.aws/config" : chosen, ignored);
}

AwsProfile AskAwsTools() {
  std::optional<AwsProfile> profile = AskAwsTool("botocore", {internal::PythonProgram(), "-c", kAskBotocore});
  if (!profile) profile = AskAwsTool("the AWS CLI", {"aws", "configure", "export-credentials"});
  return profile.value_or(AwsProfile{{.source = "there is no botocore, and no AWS CLI 2 that has any"}});
}

}  // namespace seekless::system
