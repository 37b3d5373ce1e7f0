#include "format/byte_budget.h"

namespace seekless::format {

ByteBudget::Share::Share(ByteBudget& budget, uint64_t bytes) : budget_(budget), bytes_(bytes) {
  if (bytes == 0) return;
  std::unique_lock lock(budget.mutex_);
  const uint64_t turn = budget.arrived_++;
  budget.changed_.wait(lock, [&] {
    return budget.admitted_ == turn && (budget.held_bytes_ == 0 || budget.held_bytes_ + bytes <= budget.total_bytes_);
  });
  budget.held_bytes_ += bytes;
  ++budget.admitted_;
  budget.changed_.notify_all();
}

ByteBudget::Share::~Share() {
  if (bytes_ == 0) return;
  const std::lock_guard lock(budget_.mutex_);
  budget_.held_bytes_ -= bytes_;
  budget_.changed_.notify_all();
}

}  // namespace seekless::format
