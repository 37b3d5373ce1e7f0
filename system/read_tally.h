#pragma once

#include <cstdint>

namespace seekless::system {

// Where this thread's reads have come from. Volumes add to it, and a reader clears it before each read.
struct ReadTally {
  uint64_t network_bytes = 0;
  uint64_t cache_dir_bytes = 0;
  uint64_t unwanted_bytes = 0;  // that a server sent besides, because it ignores ranges
  uint64_t retries = 0;

  static ReadTally& OfThisThread() {
    thread_local ReadTally tally;
    return tally;
  }
};

}  // namespace seekless::system
