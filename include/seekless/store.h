// Where a pack's files are kept. Implement it to read from a service that Seekless does not know, and give it to Pack.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace seekless {

// `file` is a name within the pack, such as "manifest.json". A reader calls from up to 32 threads at once, mostly for
// 4 MiB, and checks every byte. It leaves behind a call that does not return, so own all that you use.
//
// Throw IoError, with ENOENT for a file that is not there and EIO for bytes that are lost: both count as damage. Any
// other code ends the epoch, after three quick retries if it is one that may pass, such as ETIMEDOUT.
class Store {
 public:
  virtual ~Store() = default;

  // What messages and Pack::path call the pack, such as "vault://images/train.pack". Leave secrets out.
  virtual std::string Name() const = 0;
  virtual uint64_t Size(std::string_view file) const = 0;
  // Returns the bytes read, which are fewer than asked only at the end of the file.
  virtual size_t Read(std::string_view file, uint64_t offset, std::span<uint8_t> out) const = 0;
};

}  // namespace seekless
