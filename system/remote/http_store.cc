#include "system/remote/http_store.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cmath>
#include <random>

#include "seekless/text.h"
#include "system/per_process.h"
#include "system/read_tally.h"
#include "system/remote/environment.h"
#include "system/remote/file_notes.h"
#include "system/remote/libraries.h"
#include "system/remote/service.h"

namespace seekless::system {
namespace {

constexpr Seconds kDefaultPatience{600};
constexpr Seconds kPatienceWithStranger{2};  // a server that has never answered is more likely misspelt than down
constexpr int kMostAdjustments = 4;          // a role gives new keys each time, and all may be refused
constexpr Seconds kTimeToBelieveRefusal{2};  // of a read, by a server that has served the pack before
constexpr int kTriesToBelieveSize = 3;       // without a set time, since callers also ask for files that need not exist
constexpr int kTriesAtKnownTarget = 3;       // while it fails without refusing
constexpr uint64_t kLongestComplaintBytes = 16 << 10;  // in plain text or JSON, from a proxy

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

// The failures of one read since it last made progress.
class Setbacks {
 public:
  Seconds StallLimit(Seconds patience) const { return Doubled(std::min(Seconds(5), patience / 4), Seconds(60)); }
  bool HaveOutlasted(Seconds patience) const { return count_ > 1 && SteadyClock::now() - first_ > patience; }
  int count() const { return count_; }

  // A trickle is no progress, or it could hold a read for ever.
  void CountArrival(size_t bytes) {
    bytes_ += bytes;
    if (bytes_ >= kLeastProgressBytes) *this = {};
  }

  // For a random time, or all the threads of all ranks would come back together.
  void BackOff(const Response& response, Seconds patience) {
    if (count_ == 0) first_ = SteadyClock::now();
    std::mt19937_64 random(SteadyClock::now().time_since_epoch().count() ^ getpid());
    const Seconds longest = Doubled(Seconds(0.05), Seconds(4));
    // A quota returns only at the stated time, whereas a failing server may recover sooner than it says.
    const Seconds time_left = std::max<Seconds>(first_ + patience - SteadyClock::now(), Seconds(0));
    const Seconds asked =
        std::min(Seconds(response.retry_after_seconds()), response.status() == 429 ? time_left : Seconds(10));
    ++count_;
    ++ReadTally::OfThisThread().retries;
    Pause(asked + longest * std::uniform_real_distribution(0.25, 1.0)(random));
  }

 private:
  Seconds Doubled(Seconds first, Seconds most) const { return std::min(first * std::exp2(count_), most); }

  int count_ = 0;
  size_t bytes_ = 0;
  SteadyClock::time_point first_;
};

bool IsBusyOrFailing(const Response& response) {
  const int status = response.status();
  const std::string code = response.ErrorCode();
  return status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505) || response.is_page() ||
         code.starts_with("RequestTimeout") || code.find("Throttl") != std::string::npos || code == "SlowDown";
}

// MinIO forgets keys that have expired, and so calls them invalid.
bool MayMeanExpiredKeys(const Response& response) {
  const std::string code = response.ErrorCode();
  return response.status() == 401 || code == "InvalidAccessKeyId" || code.find("Token") != std::string::npos;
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
    const Fetched fetched = Fetch(file, 0, {&first, 1}, Purpose::kSize);
    if (fetched.bytes == 0) return 0;
    if (!fetched.file_bytes) Fail(file, "the server does not say how long the file is", EPROTO);
    return *fetched.file_bytes;
  }

  size_t Read(std::string_view file, uint64_t offset, std::span<uint8_t> out) const override {
    return out.empty() ? 0 : Fetch(file, offset, out, Purpose::kRead).bytes;
  }

 private:
  struct Fetched {
    size_t bytes = 0;
    std::optional<uint64_t> file_bytes;
  };

  enum class Purpose { kSize, kRead };

  enum class Outcome {
    kBytes,          // of the file, though perhaps not all that were asked for
    kDoubtfulBytes,  // the whole of something, which may be a proxy's complaint and not the file
    kRefusal,
    kOutage,
  };

  Outcome OutcomeOf(const Exchange& exchange, uint64_t offset, size_t wanted_bytes, Purpose purpose) const {
    const Response& response = exchange.response;
    if (!response.has_file()) {
      return exchange.failure.empty() && !IsBusyOrFailing(response) ? Outcome::kRefusal : Outcome::kOutage;
    }
    if (response.status() == 206) return Outcome::kBytes;
    const bool is_short = response.file_bytes() ? *response.file_bytes() < offset + wanted_bytes
                                                : exchange.failure.empty() && response.received_bytes() < wanted_bytes;
    // Even a server that honours ranges answers 200 for an empty file, or on a miss of its cache.
    const bool is_empty = response.received_bytes() + response.unwanted_bytes() == 0;
    if (is_short && !is_empty && has_served_range_) return Outcome::kOutage;
    const bool is_small = purpose == Purpose::kSize && response.file_bytes().value_or(0) < kLongestComplaintBytes;
    return is_short || is_small ? Outcome::kDoubtfulBytes : Outcome::kBytes;
  }

  // Each new request starts at the byte reached. A size is always asked of the pack's own address, since a redirect's
  // target may be of a version that has been replaced.
  Fetched Fetch(std::string_view file, uint64_t offset, std::span<uint8_t> out, Purpose purpose) const {
    FileNotes& notes = notes_.Get();
    std::string known_target = purpose == Purpose::kRead ? notes.Of(file).target : "";
    Setbacks setbacks;
    Setbacks doubts;  // the answers in a row that said that the bytes are not to be had
    int adjustments = 0;
    for (size_t done = 0;;) {
      const Request request = service_->RequestFor(file);
      const Exchange exchange =
          Send(request, known_target, offset + done, out.subspan(done), setbacks.StallLimit(patience_));
      const Response& response = exchange.response;
      const Outcome outcome = OutcomeOf(exchange, offset + done, out.size() - done, purpose);
      ReadTally::OfThisThread().unwanted_bytes += response.unwanted_bytes();
      if (!known_target.empty() && outcome != Outcome::kBytes && outcome != Outcome::kOutage) {
        known_target.clear();  // it may have expired
        continue;
      }
      if (exchange.is_hopeless && known_target.empty()) Fail(file, exchange.failure, EPROTO);
      if (response.status() == 416) return {done};  // the range starts past the end

      // Whoever renews expired keys may be late, so those are waited for.
      const bool awaits_keys = outcome == Outcome::kRefusal && has_served_ && MayMeanExpiredKeys(response);
      if (outcome == Outcome::kRefusal && response.status() != 404 && response.status() != 410 &&
          (awaits_keys || adjustments < kMostAdjustments) && service_->Adjust(request, response) &&
          ++adjustments <= kMostAdjustments) {
        continue;
      }
      if (outcome == Outcome::kBytes || outcome == Outcome::kOutage || awaits_keys) {
        doubts = {};
      } else if (!IsConfirmed(file, outcome, doubts, purpose)) {
        doubts.BackOff(response, patience_);
        continue;
      } else if (purpose == Purpose::kRead) {
        notes.Set(file, {.is_lacking = true});
      }

      if (outcome == Outcome::kRefusal) {
        if (!awaits_keys || setbacks.HaveOutlasted(patience_)) FailForRefusal(file, response);
      } else if (outcome != Outcome::kOutage) {
        has_served_ = true;
        if (response.status() == 206) has_served_range_ = true;
        if (outcome == Outcome::kBytes || purpose == Purpose::kSize) notes.Set(file, {.target = exchange.target});
        done += response.received_bytes();
        if (done == out.size() || offset + done >= response.file_bytes().value_or(UINT64_MAX)) {
          return {done, response.file_bytes()};
        }
        setbacks.CountArrival(response.received_bytes());
        // Some servers send only so much at a time.
        if (response.received_bytes() > 0 && exchange.failure.empty()) continue;
      }
      const bool is_stranger = !has_served_ && (response.status() == 0 || response.is_page());
      if (setbacks.HaveOutlasted(is_stranger ? std::min(kPatienceWithStranger, patience_) : patience_)) {
        GiveUp(file, exchange, setbacks.count() + 1, is_stranger);
      }
      setbacks.BackOff(response, patience_);
      if (setbacks.count() >= kTriesAtKnownTarget) known_target.clear();
    }
  }

  // Whether to believe one more answer that says that the bytes are not to be had. In mid-run a single one is more
  // likely a proxy's mistake than a loss.
  bool IsConfirmed(std::string_view file, Outcome outcome, const Setbacks& doubts, Purpose purpose) const {
    if (!has_served_) return true;
    const bool is_common = purpose == Purpose::kSize && (outcome == Outcome::kRefusal || !has_served_range_);
    if (is_common) return doubts.count() + 1 >= kTriesToBelieveSize;
    return notes_.Get().Of(file).is_lacking || doubts.HaveOutlasted(std::min(kTimeToBelieveRefusal, patience_));
  }

  [[noreturn]] void GiveUp(std::string_view file, const Exchange& last, int tries, bool is_stranger) const {
    const std::string cause = !last.failure.empty()      ? last.failure
                              : last.response.is_page()  ? "the server sent a web page in place of the file"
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
           fmt::format("the server refused ({}) {}{}", answer, service_->DescribeKeys(),
                       code == "AccessDenied" ? ". Check the pack's name too: S3 gives this answer for a missing file "
                                                "if you may not list the bucket"
                                              : ""),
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
  mutable std::atomic<bool> has_served_range_ = false;
  PerProcess<FileNotes> notes_;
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
