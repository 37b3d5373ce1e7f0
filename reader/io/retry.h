// When a failed read is tried again.
#pragma once

#include <cerrno>
#include <chrono>
#include <thread>

#include "reader/io/schedule.h"
#include "seekless/error.h"

namespace seekless::reader {

inline bool MayPass(const IoError& error) {
  const int code = error.code();
  return code != ENOENT && code != EACCES && code != EISDIR;
}

// Returns false at once if another try is pointless, after `retries` of them.
inline bool PauseForRetry(const IoError& error, int retries, ReadCounters& counters) {
  constexpr int kMaxRetries = 3;
  constexpr std::chrono::milliseconds kFirstPause{20};  // four times as long for each further retry
  if (retries == kMaxRetries || !MayPass(error)) return false;
  ++counters.retries;
  std::this_thread::sleep_for(kFirstPause * (1 << 2 * retries));
  return true;
}

}  // namespace seekless::reader
