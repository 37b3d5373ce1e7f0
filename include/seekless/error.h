// The exceptions that Seekless throws. Every message names the thing at fault and the cause.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace seekless {

// The base of all our exceptions.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An argument, or a combination of them, that cannot work.
class UsageError : public Error {
 public:
  using Error::Error;
};

// The operating system refused or failed a request.
class IoError : public Error {
 public:
  IoError(const std::string& message, int code) : Error(message), code_(code) {}

  int code() const { return code_; }  // Returns the errno value.

 private:
  int code_;
};

// Bytes that are not what the pack says they are, or an image that cannot be decoded.
class CorruptDataError : public Error {
 public:
  explicit CorruptDataError(const std::string& message, std::string shard = {}, std::optional<int64_t> sample = {},
                            std::string path = {})
      : Error(message), shard_(std::move(shard)), sample_(sample), path_(std::move(path)) {}

  // These return the shard's file name, the sample's id, and its path in the source. Each is empty where it is unknown
  // or does not apply.
  const std::string& shard() const { return shard_; }
  std::optional<int64_t> sample() const { return sample_; }
  const std::string& path() const { return path_; }

 private:
  std::string shard_;
  std::optional<int64_t> sample_;
  std::string path_;
};

}  // namespace seekless
