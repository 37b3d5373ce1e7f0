// S3, at Amazon or at the endpoint of another maker.
#include <fmt/core.h>

#include "seekless/error.h"
#include "seekless/text.h"
#include "system/mutex.h"
#include "system/per_process.h"
#include "system/remote/aws_profile.h"
#include "system/remote/environment.h"
#include "system/remote/service.h"
#include "system/remote/signature.h"

namespace seekless::system {
namespace {

Url ParseEndpoint(const std::string& text) {
  try {
    if (Url endpoint = ParseUrl(text); endpoint.scheme != "s3") return endpoint;
  } catch (const UsageError&) {
    // Its advice is about a pack's URL.
  }
  throw UsageError("S3's endpoint, as in AWS_ENDPOINT_URL, must be https://HOST[:PORT] or http://HOST[:PORT]");
}

Url AmazonsEndpoint(const std::string& region) {
  return {"https", fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : ""), ""};
}

// The bucket's name goes in front of the host's where that is wanted and possible, and otherwise in the path.
Url BucketAt(Url endpoint, const std::string& bucket, bool prefers_host) {
  // A certificate does not cover a host with more dots.
  const bool fits_in_host = bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  const bool is_numeric =
      endpoint.authority.starts_with('[') || endpoint.authority.find_first_not_of("0123456789.:") == std::string::npos;
  if (prefers_host && fits_in_host && !is_numeric) {
    endpoint.authority.insert(0, bucket + ".");
  } else {
    endpoint.path += "/" + bucket;
  }
  return endpoint;
}

// The program may have turned to another service since it opened the pack, and that one's keys must not go here.
AwsKeys KeysFor(const std::string& endpoint) {
  const AwsProfile found = FindAwsProfile(KeySearch::kAlways);
  if (!found.doubt.empty()) return {.source = found.doubt};
  return found.endpoint == endpoint ? found.keys : AwsKeys{.source = "AWS's settings now name another endpoint"};
}

// Unless keys are at hand, the first request goes unsigned. So a public bucket costs no search for any.
class S3Service final : public Service {
 public:
  explicit S3Service(Url pack) : pack_(std::move(pack)), first_(FindAwsProfile(KeySearch::kIfCheap)) {
    if (!first_.doubt.empty()) {
      throw Error(fmt::format(
          "cannot tell which server holds {}, since the AWS profile may name one and could not be read: {}. Check "
          "AWS_PROFILE and the files in ~/.aws, or set AWS_ENDPOINT_URL, which for Amazon is "
          "https://s3.REGION.amazonaws.com",
          Printable(pack_.Text()), first_.doubt));
    }
    if (first_.region.empty()) first_.region = "us-east-1";
    if (!first_.endpoint.empty()) endpoint_ = ParseEndpoint(first_.endpoint);
    if (certificates_.empty()) certificates_ = ChosenCertificates();
  }

  Request RequestFor(std::string_view file) const override {
    Request request{.certificates = certificates_};
    const AwsProfile profile = Current();
    Url object = endpoint_
                     ? BucketAt(*endpoint_, pack_.authority, profile.addressing_style == "virtual")
                     : BucketAt(AmazonsEndpoint(profile.region), pack_.authority, profile.addressing_style != "path");
    object.path += PercentEncoded(fmt::format("{}/{}", pack_.path, file), "/");
    request.url = object.Text();
    request.identity = IdentityOf(profile);
    if (!profile.keys.id.empty()) {
      request.headers = SigningHeaders(object, profile.region, profile.keys, std::time(nullptr));
    }
    return request;
  }

  bool Adjust(const Request& refused, const Response& response) const override {
    Learnt& learnt = learnt_.Get();
    const MutexLock adjusting(learnt.adjusting);
    AwsProfile profile = Current();
    if (IdentityOf(profile) != refused.identity) return true;
    if (const std::string region = response.BucketRegion(); !region.empty() && region != profile.region) {
      profile.region = region;
    } else if (learnt.keys_read < refused.made) {  // one search serves all the requests that were in flight
      const AwsKeys keys = KeysFor(profile.endpoint);
      // A search that fails in mid-run leaves the old keys, whose refusal says that they have expired.
      if (!keys.id.empty() || profile.keys.id.empty()) profile.keys = keys;
      learnt.keys_read = SteadyClock::now();
    }
    const MutexLock lock(learnt.mutex);
    learnt.profile = profile;
    return IdentityOf(profile) != refused.identity;
  }

  std::string DescribeKeys() const override {
    const AwsKeys keys = Current().keys;
    if (!keys.id.empty()) return "the keys from " + keys.source;
    return fmt::format("a request without keys: {}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE",
                       keys.source);
  }

 private:
  struct Learnt {
    Mutex adjusting;  // held while AWS's tools run
    SteadyClock::time_point keys_read SEEKLESS_GUARDED_BY(adjusting);
    Mutex mutex;
    std::optional<AwsProfile> profile SEEKLESS_GUARDED_BY(mutex);
  };

  static std::string IdentityOf(const AwsProfile& profile) {
    return fmt::format("{} {} {} {}", profile.region, profile.keys.id, profile.keys.secret, profile.keys.session_token);
  }

  AwsProfile Current() const {
    Learnt& learnt = learnt_.Get();
    const MutexLock lock(learnt.mutex);
    return learnt.profile.value_or(first_);
  }

  const Url pack_;
  AwsProfile first_;
  std::optional<Url> endpoint_;
  std::string certificates_ = FromEnvironment({"AWS_CA_BUNDLE"});
  PerProcess<Learnt> learnt_;
};

}  // namespace

std::unique_ptr<Service> MakeS3Service(const Url& pack) { return std::make_unique<S3Service>(pack); }

}  // namespace seekless::system
