#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>

namespace seekless::system {

// Admits jobs, in the order in which they ask, for as long as their memory fits together. A job that is larger than
// the whole budget runs alone. Thread-safe.
class ByteBudget {
 public:
  // Holds a part of the budget. Its owner must not wait for a thread that may be waiting for a share.
  class Share {
   public:
    // Waits until the bytes fit. A share of none never waits.
    Share(ByteBudget& budget, uint64_t bytes) : budget_(budget) { Grow(bytes); }
    Share(const Share&) = delete;
    ~Share();

    // The same for a job that learns its needs as it goes. The oldest job never waits, or all might wait for each
    // other, so with this the budget can be exceeded by one job.
    void Grow(uint64_t more_bytes);

   private:
    ByteBudget& budget_;
    uint64_t bytes_ = 0;
    bool waiting_ = false;
  };

  explicit ByteBudget(uint64_t bytes) : total_bytes_(bytes) {}

 private:
  const uint64_t total_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t held_bytes_ = 0;
  std::list<const Share*> shares_;  // the oldest first
};

}  // namespace seekless::system
