// A folder that takes files at untrusted relative paths.
#pragma once

#include <filesystem>
#include <string_view>

#include "format/bytes.h"
#include "seekless/error.h"
#include "system/descriptor.h"

namespace seekless::maintain {

// The path is unsafe, taken or too long. Other paths may still work.
class RefusedPathError : public Error {
 public:
  using Error::Error;
};

// Walks each path one name at a time from an open descriptor, following no link, so nothing lands outside. This is why
// it does not go through system::FileSystem. Methods throw RefusedPathError with the cause alone, or IoError.
class TargetFolder {
 public:
  // Creates the folder and its parents if need be.
  explicit TargetFolder(std::filesystem::path path);

  void CreateFolder(std::string_view path) const;
  // Returns false, and writes nothing, where the file exists with these bytes.
  bool WriteNew(std::string_view path, format::Bytes bytes) const;

 private:
  system::Descriptor OpenFolder(std::string_view path) const;
  void Fill(const system::Descriptor& file, std::string_view path, format::Bytes bytes) const;
  [[noreturn]] void Fail(std::string_view path, int code) const;

  std::filesystem::path path_;
  system::Descriptor root_;
};

}  // namespace seekless::maintain
