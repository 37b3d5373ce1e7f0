#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "system/descriptor.h"

namespace seekless::system {

// Lets the readers of one disk take turns, first come first served, whichever process they are in.
//
// A reader's ticket is a read lock on the byte whose offset is its time of arrival, and its turn comes when no earlier
// byte is locked. Such locks need no write access, leave nothing behind and end with the process. Unlike with flock, a
// waiter can tell a long queue from a stuck one: a ticket that stays in front for longer than `patience` is ignored.
class DiskQueue {
 public:
  // Readers that share any meeting point queue together. Where none can be locked, every turn comes at once.
  explicit DiskQueue(const std::vector<Path>& meeting_points,
                     std::chrono::milliseconds patience = std::chrono::seconds(2));
  DiskQueue(const DiskQueue&) = delete;
  ~DiskQueue();

  // Returns when it is this reader's turn, or once `cancelled` is set.
  void Enter(const std::atomic<bool>& cancelled);
  void Leave();

 private:
  std::optional<int64_t> EarliestBefore(int64_t ticket) const;

  std::vector<Descriptor> meeting_points_;
  std::chrono::milliseconds patience_;
  int64_t ignored_below_ = 0;
};

}  // namespace seekless::system
