#pragma once

#include <cstdint>
#include <list>

#include "system/mutex.h"

namespace seekless::system {

// Admits jobs, in the order in which they ask, for as long as their memory fits together. A job that is larger than
// the whole budget runs alone. Thread-safe.
class ByteBudget {
  enum class State { kWaiting, kRunning };

 public:
  // Holds a part of the budget. Its owner must not wait for a thread that may be waiting for a share.
  class Share {
   public:
    // Waits until the bytes fit. A share of none never waits.
    Share(ByteBudget& budget, uint64_t bytes) : budget_(budget) { Grow(bytes); }
    Share(const Share&) = delete;
    ~Share();

    // Waits until more bytes fit. The oldest job never waits, or all might wait for each other. So jobs that grow can
    // exceed the budget by the size of one.
    void Grow(uint64_t more_bytes);

   private:
    ByteBudget& budget_;
    uint64_t bytes_ = 0;
    std::list<State>::iterator state_;  // valid once the share has asked for bytes
  };

  explicit ByteBudget(uint64_t bytes) : total_bytes_(bytes) {}

 private:
  const uint64_t total_bytes_;
  Mutex mutex_;
  ConditionVariable changed_;
  uint64_t held_bytes_ SEEKLESS_GUARDED_BY(mutex_) = 0;
  std::list<State> shares_ SEEKLESS_GUARDED_BY(mutex_);  // the oldest first
};

}  // namespace seekless::system
