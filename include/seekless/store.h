// Where a pack's files are kept. Implement it to read from a service that Seekless does not know, and give it to Pack.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace seekless {

// `file` is a name within the pack, such as "manifest.json". A reader calls from up to 32 threads at once, mostly asks
// for 4 MiB, and checks every byte. It does not wait for a call that hangs, so a Store must own everything that its
// calls use.
//
// Report a failure by throwing IoError. Use ENOENT for a missing file and EIO for lost bytes, which both count as
// damage. Any other code ends the epoch, although a temporary one such as ETIMEDOUT is first retried three times.
class Store {
 public:
  virtual ~Store() = default;

  // Returns what messages and Pack::path call the pack, such as "vault://images/train.pack". Leave secrets out.
  virtual std::string Name() const = 0;
  virtual uint64_t Size(std::string_view file) const = 0;
  // Returns the number of bytes read, which may be less than out.size() only at the end of the file.
  virtual size_t Read(std::string_view file, uint64_t offset, std::span<uint8_t> out) const = 0;
};

}  // namespace seekless
