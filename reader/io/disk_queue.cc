#include "reader/io/disk_queue.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

namespace seekless::reader {
namespace {

constexpr std::chrono::milliseconds kQueuePollInterval{1};

struct flock LockRange(short type, int64_t begin, int64_t bytes) {
  struct flock range {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = begin;
  range.l_len = bytes;
  return range;
}

}  // namespace

DiskQueue::DiskQueue(const std::vector<Path>& meeting_points, std::chrono::milliseconds patience)
    : patience_(patience) {
  for (const Path& point : meeting_points) {
    if (const int fd = open(point.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK); fd >= 0) fds_.push_back(fd);
  }
}

DiskQueue::~DiskQueue() {
  Leave();  // a forked child may share the descriptor, so closing is not enough
  for (const int fd : fds_) close(fd);
}

std::optional<int64_t> DiskQueue::EarliestBefore(int64_t ticket) const {
  std::optional<int64_t> earliest;
  // The kernel names any one lock in the range, so narrow the range until there is none.
  for (const int fd : fds_) {
    for (int64_t end = earliest.value_or(ticket); end > ignored_below_; end = *earliest) {
      struct flock range = LockRange(F_WRLCK, ignored_below_, end - ignored_below_);
      if (fcntl(fd, F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK || range.l_len != 1) break;
      earliest = range.l_start;
    }
  }
  return earliest;
}

void DiskQueue::Enter(const std::atomic<bool>& cancelled) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point front_since = Clock::now();
  const int64_t ticket = std::chrono::nanoseconds(front_since.time_since_epoch()).count();
  struct flock range = LockRange(F_RDLCK, ticket, 1);
  for (const int fd : fds_) fcntl(fd, F_OFD_SETLK, &range);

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
  struct flock everything = LockRange(F_UNLCK, 0, 0);
  for (const int fd : fds_) fcntl(fd, F_OFD_SETLK, &everything);
}

}  // namespace seekless::reader
