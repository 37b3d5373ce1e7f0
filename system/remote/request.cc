#include "system/remote/request.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <memory>
#include <new>

#include "seekless/text.h"
#include "system/mutex.h"
#include "system/per_process.h"
#include "system/remote/libraries.h"

namespace seekless::system {
namespace {

constexpr int kMostRedirects = 8;
constexpr long kReceiveBufferBytes = 512 << 10;  // the most that libcurl 7.61 takes

// libcurl's multi interface returns now and then, which its easy one does not. It also holds the open sockets.
class Connection {
 public:
  Connection() : easy_(curl_.easy_init()), multi_(curl_.multi_init()) {
    if (easy_ == nullptr || multi_ == nullptr) throw std::bad_alloc();
  }
  Connection(const Connection&) = delete;
  ~Connection() {
    const InsideLibrary inside;
    curl_.multi_remove_handle(multi_, easy_);
    curl_.easy_cleanup(easy_);
    curl_.multi_cleanup(multi_);
    curl_.slist_free_all(headers_);
  }

  // Returns where the answer redirects to, if it does.
  std::string Run(const Request& request, const std::string& range, Seconds stall_limit, Exchange& exchange) {
    response_ = &exchange.response;
    Prepare(request, range);
    const std::optional<CURLcode> result = Await(stall_limit);
    if (!result) {
      exchange.failure =
          fmt::format("{} arrived for {:.3g} s", body_bytes_ == 0 ? "nothing" : "hardly anything", stall_limit.count());
    } else if (*result != CURLE_OK && *result != CURLE_WRITE_ERROR) {  // the latter is our own "enough"
      Explain(*result, exchange);
    }
    const InsideLibrary inside;
    const char* redirect = nullptr;
    curl_.easy_get(easy_, CURLINFO_REDIRECT_URL, &redirect);
    std::string target = redirect == nullptr ? "" : redirect;
    curl_.multi_remove_handle(multi_, easy_);
    return target;
  }

 private:
  void Prepare(const Request& request, const std::string& range) {
    const InsideLibrary inside;
    curl_.easy_reset(easy_);
    curl_.slist_free_all(std::exchange(headers_, nullptr));
    for (const std::string& header : request.headers) headers_ = curl_.slist_append(headers_, header.c_str());
    const auto set = [this](CURLoption option, auto value) { curl_.easy_set(easy_, option, value); };
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PATH_AS_IS, 1L);  // as it was signed
    set(CURLOPT_RANGE, range.c_str());
    set(CURLOPT_HTTPHEADER, headers_);
    set(CURLOPT_USERAGENT, "seekless");
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});  // with one request at a time, HTTP/2 only costs
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_BUFFERSIZE, kReceiveBufferBytes);
    set(CURLOPT_ERRORBUFFER, error_text_.data());
    if (request.uses_netrc) set(CURLOPT_NETRC, long{CURL_NETRC_OPTIONAL});
    if (!request.certificates.empty()) set(CURLOPT_CAINFO, request.certificates.c_str());
    set(CURLOPT_SOCKOPTFUNCTION, &CloseOnExec);
    set(CURLOPT_HEADERFUNCTION, &OnHeader);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &OnBody);
    set(CURLOPT_WRITEDATA, this);
    error_text_[0] = '\0';
    curl_.multi_add_handle(multi_, easy_);
  }

  // Nothing for a stall.
  std::optional<CURLcode> Await(Seconds stall_limit) {
    body_bytes_ = 0;
    SteadyClock::time_point checked = last_progress_ = SteadyClock::now();
    while (true) {
      {
        const InsideLibrary inside;
        int count = 0;
        if (curl_.multi_perform(multi_, &count) != CURLM_OK) return CURLE_OUT_OF_MEMORY;
        if (const CURLMsg* message = curl_.multi_info_read(multi_, &count)) return message->data.result;
      }
      const SteadyClock::time_point now = SteadyClock::now();
      if (now - last_progress_ > stall_limit) return std::nullopt;
      if (now - checked >= kInterruptionInterval) {
        internal::Interruption::Check();
        checked = now;
      }
      int ready = 0;
      curl_.multi_wait(multi_, nullptr, 0, kInterruptionInterval.count(), &ready);
      // While a name is looked up, an older libcurl has nothing to wait on and returns at once.
      if (ready == 0 && response_->status() == 0) std::this_thread::sleep_until(now + std::chrono::milliseconds(1));
    }
  }

  // libcurl's longer texts may quote a URL or a proxy's password, except for those about certificates.
  void Explain(CURLcode code, Exchange& exchange) const {
    constexpr int kWrongHostBefore762 = 51;
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == kWrongHostBefore762 || code == CURLE_SSL_CACERT_BADFILE) {
      exchange.failure =
          Printable(error_text_.data()) + ". To trust a certificate of your own, name it in SSL_CERT_FILE";
      exchange.is_hopeless = true;
      return;
    }
    exchange.failure = curl_.easy_strerror(code);
    exchange.is_hopeless = code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_URL_MALFORMAT;
  }

  static int CloseOnExec(void* /*unused*/, curl_socket_t socket, curlsocktype /*purpose*/) {
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    return CURL_SOCKOPT_OK;
  }

  static size_t OnHeader(char* bytes, size_t /*one*/, size_t count, void* self) noexcept {
    static_cast<Connection*>(self)->response_->AddHeader({bytes, count});
    return count;
  }

  static size_t OnBody(char* bytes, size_t /*one*/, size_t count, void* self) noexcept {
    Connection& connection = *static_cast<Connection*>(self);
    const uint64_t before = std::exchange(connection.body_bytes_, connection.body_bytes_ + count);
    if (before == 0 || before / kLeastProgressBytes != connection.body_bytes_ / kLeastProgressBytes) {
      connection.last_progress_ = SteadyClock::now();
    }
    return connection.response_->AddBody({bytes, count}) ? count : 0;
  }

  const Curl& curl_ = Curl::Get();
  CURL* easy_;
  CURLM* multi_;
  curl_slist* headers_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  Response* response_ = nullptr;
  uint64_t body_bytes_ = 0;
  SteadyClock::time_point last_progress_;
};

// All stores share them, so there are never more than there have been requests at one time.
class IdleConnections {
 public:
  static IdleConnections& Get() {
    static const auto* const all = new PerProcess<IdleConnections>;  // never destroyed: a thread may outlive main
    return all->Get();
  }

  std::unique_ptr<Connection> Take() {
    const MutexLock lock(mutex_);
    if (idle_.empty()) return std::make_unique<Connection>();
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  void GiveBack(std::unique_ptr<Connection> connection) {
    const MutexLock lock(mutex_);
    idle_.push_back(std::move(connection));
  }

 private:
  Mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_ SEEKLESS_GUARDED_BY(mutex_);
};

// With the slash that ends it, so that it is the prefix of no other origin.
std::string_view OriginOf(std::string_view url) { return url.substr(0, url.find('/', url.find("//") + 2) + 1); }

}  // namespace

Exchange Send(const Request& request, const std::string& known_target, uint64_t offset, std::span<uint8_t> out,
              Seconds stall_limit) {
  const std::string range = fmt::format("{}-{}", offset, offset + out.size() - 1);
  Request next = request;
  std::string target = known_target;
  for (int redirects = 0;; ++redirects) {
    if (!target.empty()) {
      if (!target.starts_with(OriginOf(request.url))) next = {.certificates = request.certificates};
      next.url = target;
    }
    Exchange exchange{.response = Response(offset, out), .target = target};
    std::unique_ptr<Connection> connection = IdleConnections::Get().Take();
    target = connection->Run(next, range, stall_limit, exchange);
    IdleConnections::Get().GiveBack(std::move(connection));
    // A bucket in another region needs a new signature, which is the caller's to make.
    if (target.empty() || !exchange.response.BucketRegion().empty()) return exchange;

    const bool is_safe =
        target.starts_with("https://") || (target.starts_with("http:") && next.url.starts_with("http:"));
    if (!is_safe || redirects == kMostRedirects) {
      exchange.failure = is_safe ? "the server redirects in a circle" : "the server redirects to a less safe protocol";
      exchange.is_hopeless = true;
      return exchange;
    }
  }
}

}  // namespace seekless::system
