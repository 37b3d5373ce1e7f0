#include "system/remote/http_store.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cmath>
#include <random>

#include "seekless/text.h"
#include "system/read_tally.h"
#include "system/remote/environment.h"
#include "system/remote/libraries.h"
#include "system/remote/service.h"

namespace seekless::system {
namespace {

constexpr Seconds kDefaultPatience{600};
constexpr Seconds kPatienceWithStranger{2};  // a server that has never answered is more likely misspelt than down
constexpr int kMostAdjustments = 4;          // a role gives new keys each time, and all may be refused

Seconds ChosenPatience() {
  const std::string text = FromEnvironment({"SEEKLESS_RETRY_SECONDS"});
  if (text.empty()) return kDefaultPatience;
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !(seconds >= 1)) {
    throw UsageError(fmt::format("SEEKLESS_RETRY_SECONDS is \"{}\", but must be a number from 1 up", Printable(text)));
  }
  return Seconds(seconds);
}

// The failures of one read since it last got any bytes.
class Setbacks {
 public:
  Seconds StallLimit(Seconds patience) const { return Doubled(std::min(Seconds(5), patience / 4), Seconds(60)); }
  bool HaveOutlasted(Seconds patience) const { return count_ > 1 && SteadyClock::now() - first_ > patience; }
  int count() const { return count_; }

  // For a random time, or all the threads of all ranks would come back together.
  void BackOff(uint64_t retry_after_seconds) {
    if (count_ == 0) first_ = SteadyClock::now();
    std::mt19937_64 random(SteadyClock::now().time_since_epoch().count() ^ getpid());
    const Seconds longest = Doubled(Seconds(0.05), Seconds(4));
    const Seconds asked(std::min<uint64_t>(retry_after_seconds, 10));
    ++count_;
    ++ReadTally::OfThisThread().retries;
    Pause(asked + longest * std::uniform_real_distribution(0.25, 1.0)(random));
  }

 private:
  Seconds Doubled(Seconds first, Seconds most) const { return std::min(first * std::exp2(count_), most); }

  int count_ = 0;
  SteadyClock::time_point first_;
};

bool IsBusyOrFailing(const Response& response) {
  const int status = response.status();
  return status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505) ||
         response.ErrorCode() == "RequestTimeout";
}

bool SaysKeysExpired(const Response& response) {
  return response.ErrorCode() == "ExpiredToken" || response.ErrorCode() == "TokenRefreshRequired";
}

std::string StatusInWords(const Response& response) {
  const std::string code = response.ErrorCode();
  return fmt::format("{}{}{}", response.status(), code.empty() ? "" : " ", code);
}

class HttpStore final : public seekless::Store {
 public:
  explicit HttpStore(const Url& pack)
      : name_(pack.Text()), service_(pack.scheme == "s3" ? MakeS3Service(pack) : MakeWebService(pack)) {}

  std::string Name() const override { return name_; }

  // Not by HEAD, whose refusals give no reason, and which an address that is signed for GET does not allow.
  uint64_t Size(std::string_view file) const override {
    uint8_t first = 0;
    const Fetched fetched = Fetch(file, 0, {&first, 1});
    if (fetched.bytes == 0) return 0;
    if (!fetched.file_bytes) Fail(file, "the server does not say how long the file is", EPROTO);
    return *fetched.file_bytes;
  }

  size_t Read(std::string_view file, uint64_t offset, std::span<uint8_t> out) const override {
    return out.empty() ? 0 : Fetch(file, offset, out).bytes;
  }

 private:
  struct Fetched {
    size_t bytes = 0;
    std::optional<uint64_t> file_bytes;
  };

  // Each new request starts at the byte reached.
  Fetched Fetch(std::string_view file, uint64_t offset, std::span<uint8_t> out) const {
    Setbacks setbacks;
    int adjustments = 0;
    for (size_t done = 0;;) {
      const Request request = service_->RequestFor(file);
      const Exchange exchange = Send(request, offset + done, out.subspan(done), setbacks.StallLimit(patience_));
      const Response& response = exchange.response;
      ReadTally::OfThisThread().unwanted_bytes += response.unwanted_bytes();
      if (exchange.is_hopeless) Fail(file, exchange.failure, EPROTO);
      if (response.status() == 416) return {done};  // the range starts past the end

      if (response.has_file()) {
        has_served_ = true;
        done += response.received_bytes();
        if (done == out.size() || offset + done >= response.file_bytes().value_or(UINT64_MAX)) {
          return {done, response.file_bytes()};
        }
        if (response.received_bytes() > 0) {
          setbacks = {};
          if (exchange.failure.empty()) continue;  // some servers send only so much at a time
        }
      } else if (exchange.failure.empty() && !IsBusyOrFailing(response)) {
        // Whoever renews expired keys may be late, so those are waited for.
        const bool may_wait = has_served_ && SaysKeysExpired(response);
        const bool is_missing = response.status() == 404 || response.status() == 410;
        if (!is_missing && (may_wait || adjustments < kMostAdjustments) && service_->Adjust(request, response) &&
            ++adjustments <= kMostAdjustments) {
          continue;
        }
        if (!may_wait || setbacks.HaveOutlasted(patience_)) FailForRefusal(file, response);
      }
      const bool is_stranger = !has_served_ && response.status() == 0;
      if (setbacks.HaveOutlasted(is_stranger ? std::min(kPatienceWithStranger, patience_) : patience_)) {
        GiveUp(file, exchange, setbacks.count() + 1, is_stranger);
      }
      setbacks.BackOff(response.retry_after_seconds());
    }
  }

  [[noreturn]] void GiveUp(std::string_view file, const Exchange& last, int tries, bool is_stranger) const {
    const std::string cause = !last.failure.empty()      ? last.failure
                              : last.response.has_file() ? "the server sent other bytes than were asked for"
                                                         : "the server answered " + StatusInWords(last.response);
    if (is_stranger) {
      const bool is_s3 = name_.starts_with("s3:");
      Fail(file, fmt::format("{}. Check {}, and any proxy", cause, is_s3 ? "AWS_ENDPOINT_URL" : "the address"),
           EHOSTUNREACH);
    }
    Fail(file,
         fmt::format("{}, on the last of {} tries in {:g} s. To wait longer, set SEEKLESS_RETRY_SECONDS", cause, tries,
                     patience_.count()),
         ETIMEDOUT);
  }

  [[noreturn]] void FailForRefusal(std::string_view file, const Response& response) const {
    const int status = response.status();
    const std::string code = response.ErrorCode();
    const std::string answer = StatusInWords(response);
    if (code == "NoSuchBucket") Fail(file, "there is no such bucket", ENXIO);
    if (status == 404 || status == 410) Fail(file, fmt::format("the server has no such file ({})", answer), ENOENT);
    if (code == "RequestTimeTooSkewed") Fail(file, "this machine's clock is too far from the server's", EACCES);
    if (status == 401 || status == 403 || code.find("Token") != std::string::npos) {
      Fail(file,
           fmt::format(
               "the server refused ({}) {}{}", answer, service_->DescribeKeys(),
               code == "AccessDenied" ? ". S3 also says so of a wrong name, if you may not list the bucket" : ""),
           EACCES);
    }
    Fail(file, "the server answered " + answer, EPROTO);
  }

  [[noreturn]] void Fail(std::string_view file, std::string_view cause, int code) const {
    throw PersistentError(fmt::format("cannot read {}/{}: {}", Printable(name_), file, cause), code);
  }

  const std::string name_;
  const Seconds patience_ = ChosenPatience();
  const std::unique_ptr<const Service> service_;
  mutable std::atomic<bool> has_served_ = false;
};

}  // namespace

std::shared_ptr<const seekless::Store> MakeHttpStore(const Url& pack) {
  try {
    Curl::Get();
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", Printable(pack.Text()), error.what()));
  }
  return std::make_shared<HttpStore>(pack);
}

}  // namespace seekless::system
