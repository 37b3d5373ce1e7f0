#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace seekless::system {

// What a server answers to a request for one range, taken in as it arrives. It trusts nothing, and keeps 4 KiB at most.
class Response {
 public:
  // `out` is to get the file's bytes from `offset` on.
  Response(uint64_t offset, std::span<uint8_t> out) : offset_(offset), out_(out) {}

  // A status line starts anew, as after a proxy's own answer.
  void AddHeader(std::string_view line);
  // Returns whether there is any use in more.
  bool AddBody(std::string_view bytes);

  int status() const { return head_.status; }  // 0 without an answer
  // Whether a 200 brought HTML or XML, as from a proxy or a login form. No file of a pack starts as those do.
  bool is_page() const { return head_.is_page; }
  bool has_file() const { return (head_.status == 200 && !is_page()) || head_.status == 206; }
  size_t received_bytes() const { return received_; }  // at the start of `out`
  uint64_t unwanted_bytes() const { return unwanted_; }
  std::optional<uint64_t> file_bytes() const { return head_.status == 200 ? head_.content_bytes : head_.file_bytes; }
  // By Retry-After, or by a RateLimit header whose quota is used up.
  uint64_t retry_after_seconds() const { return head_.retry_after_seconds; }

  // These two are single words, or empty. The rest of an S3 error may quote the keys.
  std::string ErrorCode() const;
  std::string BucketRegion() const;

 private:
  struct Head {
    int status = 0;
    std::optional<uint64_t> content_bytes;
    std::optional<uint64_t> range_begin;
    std::optional<uint64_t> file_bytes;
    uint64_t retry_after_seconds = 0;
    std::string region;
    bool is_page = false;
  };

  uint64_t offset_;
  std::span<uint8_t> out_;
  Head head_;
  size_t received_ = 0;
  uint64_t unwanted_ = 0;  // before the range
  std::string error_body_;
};

}  // namespace seekless::system
