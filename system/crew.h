// Threads that share the copying and hashing around a file, and its reads and writes where the disk gains from that.
#pragma once

#include <algorithm>
#include <cstddef>

#include "system/thread_pool.h"

namespace seekless::system {

// Each method returns when all of its tasks have ended. After an exception, the crew can only be destroyed.
class Crew {
 public:
  Crew(int threads, bool shares_io)
      : threads_(std::min(threads, kMostThreads)), shares_io_(shares_io), pool_({"seekless-copy", threads, "threads"}) {
    pool_.GrowTo(threads_);
  }

  int threads() const { return threads_; }
  bool shares_io() const { return shares_io_; }

  void Compute(size_t count, const ThreadPool::Task& task) {
    if (count == 0) return;
    pool_.Submit(count, task);
    pool_.CollectOldest();
  }

  // For tasks that read or write. A hard disk gets them in order, from the calling thread, which counts as thread 0.
  void Transfer(size_t count, const ThreadPool::Task& task) {
    if (shares_io_) return Compute(count, task);
    for (size_t i = 0; i < count; ++i) task(i, 0);
  }

 private:
  static constexpr int kMostThreads = 16;  // more would only wait for the memory

  int threads_;
  bool shares_io_;
  ThreadPool pool_;
};

}  // namespace seekless::system
