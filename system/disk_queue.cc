#include "system/disk_queue.h"

#include <fcntl.h>

#include <thread>

#include "system/byte_locks.h"

namespace seekless::system {
namespace {

constexpr std::chrono::milliseconds kQueuePollInterval{1};

}  // namespace

DiskQueue::DiskQueue(const std::vector<Path>& meeting_points, std::chrono::milliseconds patience)
    : patience_(patience) {
  for (const Path& point : meeting_points) {
    Descriptor opened(open(point.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (opened.error() == 0) meeting_points_.push_back(std::move(opened));
  }
}

DiskQueue::~DiskQueue() {
  Leave();  // a forked child may share the descriptor, so closing is not enough
}

std::optional<int64_t> DiskQueue::EarliestBefore(int64_t ticket) const {
  std::optional<int64_t> earliest;
  // The kernel names any one lock in the range, so narrow the range until there is none.
  for (const Descriptor& point : meeting_points_) {
    for (int64_t end = earliest.value_or(ticket); end > ignored_below_; end = *earliest) {
      const std::optional<ByteLocks::Range> other =
          ByteLocks(point.get()).FindOther({ignored_below_, end - ignored_below_});
      if (!other || other->bytes != 1) break;
      earliest = other->begin;
    }
  }
  return earliest;
}

void DiskQueue::Enter(const std::atomic<bool>& cancelled) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point front_since = Clock::now();
  const int64_t ticket = std::chrono::nanoseconds(front_since.time_since_epoch()).count();
  for (const Descriptor& point : meeting_points_) ByteLocks(point.get()).Apply(ByteLocks::Action::kShare, {ticket, 1});

  for (int64_t front = -1; !cancelled; std::this_thread::sleep_for(kQueuePollInterval)) {
    const std::optional<int64_t> earliest = EarliestBefore(ticket);
    if (!earliest) return;
    if (*earliest != front) {
      front = *earliest;
      front_since = Clock::now();
    } else if (Clock::now() - front_since > patience_) {
      ignored_below_ = front + 1;
    }
  }
}

void DiskQueue::Leave() {
  for (const Descriptor& point : meeting_points_) ByteLocks(point.get()).Apply(ByteLocks::Action::kRelease, {});
}

}  // namespace seekless::system
