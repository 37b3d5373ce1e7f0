#include "system/byte_budget.h"

#include <algorithm>

namespace seekless::system {

void ByteBudget::Share::Grow(uint64_t more_bytes) {
  if (more_bytes == 0) return;
  std::unique_lock lock(budget_.mutex_);
  std::list<const Share*>& shares = budget_.shares_;
  if (bytes_ == 0) shares.push_back(this);
  waiting_ = true;
  budget_.changed_.wait(lock, [&] {
    const bool is_next = *std::ranges::find_if(shares, [](const Share* share) { return share->waiting_; }) == this;
    return shares.front() == this || (is_next && budget_.held_bytes_ + more_bytes <= budget_.total_bytes_);
  });
  waiting_ = false;
  bytes_ += more_bytes;
  budget_.held_bytes_ += more_bytes;
  budget_.changed_.notify_all();
}

ByteBudget::Share::~Share() {
  if (bytes_ == 0) return;
  const std::lock_guard lock(budget_.mutex_);
  budget_.shares_.remove(this);
  budget_.held_bytes_ -= bytes_;
  budget_.changed_.notify_all();
}

}  // namespace seekless::system
