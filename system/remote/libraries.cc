#include "system/remote/libraries.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <pthread.h>

#include <cstdint>
#include <vector>

#include "seekless/error.h"
#include "seekless/text.h"
#include "system/remote/environment.h"

namespace seekless::system {
namespace {

constexpr size_t kSha256Bytes = 32;

// Without the preference, busy reading threads could keep a fork waiting for ever.
pthread_rwlock_t library_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

void GuardForksAndExit() {
  const auto lock = [] { pthread_rwlock_wrlock(&library_lock); };
  const auto renew = [] {
    const pthread_rwlock_t unlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    library_lock = unlocked;
  };
  pthread_atfork(
      lock, [] { pthread_rwlock_unlock(&library_lock); }, renew);
  std::atexit(lock);  // runs before the TLS library's own, which was registered earlier
}

sigset_t OnlySigpipe() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  return signals;
}

class LoadedLibrary {
 public:
  // Takes the first that loads. `need` starts the message if none does.
  LoadedLibrary(const std::vector<std::string>& names, std::string_view need) : need_(need) {
    std::string first_failure;
    for (const std::string& name : names) {
      handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (first_failure.empty()) first_failure = dlerror();
    }
    throw Error(fmt::format("{} ({})", need_, Printable(first_failure)));
  }

  template <typename Function>
  void Find(const char* name, Function*& function) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, name));
    if (function == nullptr) throw Error(fmt::format("{} (the one that was found has no {})", need_, name));
  }

 private:
  std::string_view need_;
  void* handle_ = nullptr;
};

Curl LoadCurl() {
  const std::string chosen = FromEnvironment({"SEEKLESS_LIBCURL"});
  const LoadedLibrary library(
      chosen.empty() ? std::vector<std::string>{"libcurl.so.4", "libcurl-gnutls.so.4"} : std::vector{chosen},
      "reading a URL needs libcurl. Install libcurl4 with apt, or libcurl with dnf or conda, or name its file in "
      "SEEKLESS_LIBCURL");
  Curl curl{};
  library.Find("curl_easy_init", curl.easy_init);
  library.Find("curl_easy_cleanup", curl.easy_cleanup);
  library.Find("curl_easy_reset", curl.easy_reset);
  library.Find("curl_easy_strerror", curl.easy_strerror);
  library.Find("curl_easy_setopt", curl.easy_set);
  library.Find("curl_easy_getinfo", curl.easy_get);
  library.Find("curl_multi_init", curl.multi_init);
  library.Find("curl_multi_cleanup", curl.multi_cleanup);
  library.Find("curl_multi_add_handle", curl.multi_add_handle);
  library.Find("curl_multi_remove_handle", curl.multi_remove_handle);
  library.Find("curl_multi_perform", curl.multi_perform);
  library.Find("curl_multi_wait", curl.multi_wait);
  library.Find("curl_multi_info_read", curl.multi_info_read);
  library.Find("curl_slist_append", curl.slist_append);
  library.Find("curl_slist_free_all", curl.slist_free_all);
  decltype(&curl_global_init) global_init = nullptr;
  library.Find("curl_global_init", global_init);
  if (const CURLcode code = global_init(CURL_GLOBAL_DEFAULT); code != CURLE_OK) {
    throw Error(fmt::format("libcurl cannot start: {}", curl.easy_strerror(code)));
  }
  GuardForksAndExit();
  return curl;
}

// These three are the same in every OpenSSL since 1.1.
struct Crypto {
  static const Crypto& Get() {
    static const Crypto crypto;
    return crypto;
  }

  Crypto() {
    const LoadedLibrary library({"libcrypto.so.3", "libcrypto.so.1.1", "libcrypto.so.4"},
                                "signing a request to S3 needs OpenSSL's libcrypto. Install openssl");
    library.Find("SHA256", sha256);
    library.Find("EVP_sha256", sha256_method);
    library.Find("HMAC", hmac);
  }

  uint8_t* (*sha256)(const void* text, size_t text_bytes, void* out);
  const void* (*sha256_method)();
  uint8_t* (*hmac)(const void* method, const void* key, int key_bytes, const void* text, size_t text_bytes, void* out,
                   unsigned* out_bytes);
};

template <typename Hash>
std::string HashedByCrypto(const Hash& hash) {
  const Crypto& crypto = Crypto::Get();
  std::string digest(kSha256Bytes, '\0');
  const InsideLibrary inside;
  if (hash(crypto, digest.data()) == nullptr) throw Error("libcrypto refuses to compute SHA-256");
  return digest;
}

}  // namespace

const Curl& Curl::Get() {
  static const Curl curl = LoadCurl();
  return curl;
}

std::string Sha256(std::string_view text) {
  return HashedByCrypto([&](const Crypto& crypto, char* out) { return crypto.sha256(text.data(), text.size(), out); });
}

std::string HmacSha256(std::string_view key, std::string_view text) {
  return HashedByCrypto([&](const Crypto& crypto, char* out) {
    return crypto.hmac(crypto.sha256_method(), key.data(), static_cast<int>(key.size()), text.data(), text.size(), out,
                       nullptr);
  });
}

// The thread that is exiting is refused the lock, since it has it already.
InsideLibrary::InsideLibrary() : has_lock_(pthread_rwlock_rdlock(&library_lock) == 0) {
  const sigset_t sigpipe = OnlySigpipe();
  pthread_sigmask(SIG_BLOCK, &sigpipe, &blocked_before_);
}

InsideLibrary::~InsideLibrary() {
  const sigset_t sigpipe = OnlySigpipe();
  const timespec at_once{};
  if (sigismember(&blocked_before_, SIGPIPE) == 0) sigtimedwait(&sigpipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &blocked_before_, nullptr);
  if (has_lock_) pthread_rwlock_unlock(&library_lock);
}

}  // namespace seekless::system
