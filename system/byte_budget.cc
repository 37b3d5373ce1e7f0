#include "system/byte_budget.h"

#include <algorithm>

namespace seekless::system {

void ByteBudget::Share::Grow(uint64_t more_bytes) {
  if (more_bytes == 0) return;
  const MutexLock lock(budget_.mutex_);
  std::list<State>& shares = budget_.shares_;
  if (bytes_ == 0) state_ = shares.emplace(shares.end());
  *state_ = State::kWaiting;
  while (state_ != shares.begin()) {
    const bool is_next = std::ranges::find(shares, State::kWaiting) == state_;
    if (is_next && budget_.held_bytes_ + more_bytes <= budget_.total_bytes_) break;
    budget_.changed_.Wait(budget_.mutex_);
  }
  *state_ = State::kRunning;
  bytes_ += more_bytes;
  budget_.held_bytes_ += more_bytes;
  budget_.changed_.NotifyAll();
}

ByteBudget::Share::~Share() {
  if (bytes_ == 0) return;
  const MutexLock lock(budget_.mutex_);
  budget_.shares_.erase(state_);
  budget_.held_bytes_ -= bytes_;
  budget_.changed_.NotifyAll();
}

}  // namespace seekless::system
