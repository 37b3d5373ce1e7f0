// The system's libcurl and libcrypto, loaded at their first use. So local packs need neither, and their security
// updates and certificates are the system's.
#pragma once

#include <curl/curl.h>

#include <csignal>
#include <string>
#include <string_view>

namespace seekless::system {

// Only what libcurl 7.61 has, which is RHEL 8's.
struct Curl {
  // Throws Error, which says what to install.
  static const Curl& Get();

  decltype(&curl_easy_init) easy_init;
  decltype(&curl_easy_cleanup) easy_cleanup;
  decltype(&curl_easy_reset) easy_reset;
  decltype(&curl_easy_strerror) easy_strerror;
  CURLcode (*easy_set)(CURL*, CURLoption, ...);
  CURLcode (*easy_get)(CURL*, CURLINFO, ...);
  decltype(&curl_multi_init) multi_init;
  decltype(&curl_multi_cleanup) multi_cleanup;
  decltype(&curl_multi_add_handle) multi_add_handle;
  decltype(&curl_multi_remove_handle) multi_remove_handle;
  decltype(&curl_multi_perform) multi_perform;
  decltype(&curl_multi_wait) multi_wait;
  decltype(&curl_multi_info_read) multi_info_read;
  decltype(&curl_slist_append) slist_append;
  decltype(&curl_slist_free_all) slist_free_all;
};

// Each gives 32 bytes, or throws as Curl::Get does.
std::string Sha256(std::string_view text);
std::string HmacSha256(std::string_view key, std::string_view text);

// Hold one, and never two, around a call that may reach the TLS library. A fork waits for it, or the child could
// inherit that library's locks while they are held. So does an exit, which frees the library's state. It also holds
// back the SIGPIPE that older libraries cause on a broken connection.
class InsideLibrary {
 public:
  InsideLibrary();
  InsideLibrary(const InsideLibrary&) = delete;
  ~InsideLibrary();

 private:
  bool has_lock_;
  sigset_t blocked_before_;
};

}  // namespace seekless::system
