#include "system/remote/aws_profile.h"

#include <fmt/core.h>
#include <pwd.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "seekless/internal/python_program.h"
#include "seekless/text.h"
#include "system/descriptor.h"
#include "system/program.h"
#include "system/remote/environment.h"
#include "system/remote/service.h"

namespace seekless::system {
namespace {

constexpr Seconds kToolTimeLimit{60};
constexpr size_t kMostFileBytes = 4 << 20;

// It prints what `aws configure export-credentials` does, and more. An exception's text may hold a secret. An
// endpoint_url under "s3" is where several makers tell their users to put it, for a plug-in of the AWS CLI.
constexpr const char* kAskBotocore = R"(
import sys
sys.path = [folder for folder in sys.path if folder]
import json, botocore.session
answer, failure = {}, "ProfileFailure"
try:
    session = botocore.session.Session()
    profile = session.get_scoped_config()
    services = session.full_config["services"][profile["services"]] if "services" in profile else {}
    s3 = profile.get("s3") or {}
    endpoints = [settings.get("endpoint_url") for settings in (services.get("s3", {}), profile, s3)]
    answer["Endpoint"] = next(filter(None, endpoints), "").strip()
    answer["Region"] = profile.get("region")
    answer["AddressingStyle"] = s3.get("addressing_style")
    failure = "Failure"
    if sys.argv[1] == "keys" and (found := session.get_credentials()):
        answer.update(zip(("AccessKeyId", "SecretAccessKey", "SessionToken"), found.get_frozen_credentials()))
except Exception as error:
    answer[failure] = answer["Failure"] = type(error).__name__
print(json.dumps(answer))
)";

// The two files of AWS's tools. A search of their text tells whether it is worth asking botocore what they mean.
class AwsFiles {
 public:
  AwsFiles() {
    Add("AWS_CONFIG_FILE", "~/.aws/config");
    Add("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
  }

  bool Mention(const std::string& word) const {
    return has_unexpanded_path_ || strcasestr(text_.c_str(), word.c_str()) != nullptr;
  }
  // Why one of them could not be read. botocore would take it for empty.
  const std::string& failure() const { return failure_; }

 private:
  void Add(const char* variable, const char* usual_path) {
    std::string path = FromEnvironment({variable});
    if (path.empty()) path = usual_path;
    if (path.starts_with("~/")) path.replace(0, 1, Home());
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) {
      has_unexpanded_path_ |= path.find_first_of("~$") != std::string::npos;
      return;
    }
    const Descriptor file(path.c_str());
    std::string text = file.Peek(0, kMostFileBytes);
    if (text.size() != std::filesystem::file_size(path, ignored)) {
      failure_ = fmt::format("{} cannot be read", Printable(path));
    }
    std::erase(text, '\0');  // as in UTF-16
    text_ += text;
  }

  static std::string Home() {
    std::string home = FromEnvironment({"HOME"});
    std::array<char, 4096> buffer{};
    passwd entry{};
    passwd* user = nullptr;
    if (home.empty()) getpwuid_r(getuid(), &entry, buffer.data(), buffer.size(), &user);
    return user == nullptr ? home : user->pw_dir;
  }

  std::string text_;
  std::string failure_;
  bool has_unexpanded_path_ = false;  // such as $WORK/config, which only botocore can find
};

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
  const std::string doubt = text("ProfileFailure").empty() ? "" : "botocore failed with " + text("ProfileFailure");
  return AwsProfile{keys, text("Region"), text("Endpoint"), text("AddressingStyle"), doubt};
}

AwsKeys AwsKeysInEnvironment() {
  const auto read = [](const char* name) { return CheckedSecret(FromEnvironment({name}), name); };
  return {read("AWS_ACCESS_KEY_ID"), read("AWS_SECRET_ACCESS_KEY"), read("AWS_SESSION_TOKEN"), "the environment"};
}

AwsKeys AwsKeysFromCli() {
  const std::optional<AwsProfile> answer = AskAwsTool("the AWS CLI", {"aws", "configure", "export-credentials"});
  return answer ? answer->keys : AwsKeys{.source = "there is no botocore, and no AWS CLI 2 that has any"};
}

}  // namespace

AwsProfile FindAwsProfile(KeySearch search) {
  AwsProfile profile{AwsKeysInEnvironment(), FromEnvironment({"AWS_REGION", "AWS_DEFAULT_REGION"}),
                     FromEnvironment({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"})};
  const AwsFiles files;
  const bool lacks_endpoint = profile.endpoint.empty();
  if (lacks_endpoint && !files.failure().empty()) return {.doubt = files.failure()};
  // A chosen profile that is in neither file may be another service's as well.
  const bool may_be_elsewhere =
      lacks_endpoint &&
      (files.Mention("endpoint_url") || !files.Mention(FromEnvironment({"AWS_DEFAULT_PROFILE", "AWS_PROFILE"})));
  const bool wants_keys = profile.keys.id.empty() && (search == KeySearch::kAlways || lacks_endpoint);
  const bool is_worth_asking = may_be_elsewhere || (wants_keys && search == KeySearch::kAlways) ||
                               (profile.region.empty() && files.Mention("region")) || files.Mention("addressing_style");
  if (!is_worth_asking) return profile;

  const std::optional<AwsProfile> answer =
      AskAwsTool("botocore", {internal::PythonProgram(), "-c", kAskBotocore, wants_keys ? "keys" : "settings"});
  if (!answer) {
    if (may_be_elsewhere) {
      return {.doubt = fmt::format("botocore, which reads it, is not installed for {} or gave no answer in {:g} s",
                                   Printable(internal::PythonProgram()), kToolTimeLimit.count())};
    }
    if (wants_keys) profile.keys = AwsKeysFromCli();
    return profile;
  }
  if (wants_keys) profile.keys = answer->keys;
  if (profile.region.empty()) profile.region = answer->region;
  if (lacks_endpoint) {
    profile.endpoint = answer->endpoint;
    profile.doubt = answer->doubt;
  }
  profile.addressing_style = answer->addressing_style;
  return profile;
}

}  // namespace seekless::system
