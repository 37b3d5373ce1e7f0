// When a failed read is tried again.
#pragma once

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <thread>

#include "reader/io/load.h"
#include "seekless/error.h"

namespace seekless::reader {

// Whether it is what a flaky disk, a busy system, or a file server that went away for a moment reports.
inline bool MayPass(const IoError& error) {
  constexpr int kCodes[] = {EAGAIN,       EBUSY,        EINTR,       ENOMEM,   ENOBUFS,   ESTALE,    ETIMEDOUT,
                            ECONNABORTED, ECONNREFUSED, ECONNRESET,  ENOTCONN, ESHUTDOWN, EHOSTDOWN, EHOSTUNREACH,
                            ENETDOWN,     ENETRESET,    ENETUNREACH, ENOLINK,  ECOMM,     EREMOTEIO};
  return system::IsMediaError(error) || std::ranges::count(kCodes, error.code()) > 0;
}

// Pauses and returns true if the read is worth another try. `retries` counts those that it has had.
inline bool PauseForRetry(const IoError& error, int retries, ReadCounters& counters) {
  constexpr int kMaxRetries = 3;
  constexpr std::chrono::milliseconds kFirstPause{20};  // four times as long for each further retry
  // Once the epoch is bound to fail, only damage is retried: giving up on that would tell the user to repair the pack.
  const bool is_damage = format::IsDamage(error);
  if (retries == kMaxRetries || !MayPass(error) || (counters.fatal_errors > 0 && !is_damage)) {
    if (!is_damage) ++counters.fatal_errors;
    return false;
  }
  ++counters.retries;
  std::this_thread::sleep_for(kFirstPause * (1 << 2 * retries));
  return true;
}

}  // namespace seekless::reader
