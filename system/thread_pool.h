// The worker threads of the converter, the verifier and the reader.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

#include "system/mutex.h"
#include "system/threads.h"

namespace seekless::system {

// A job is a number of tasks. Tasks begin in the order in which they were submitted, and the owner collects jobs in
// that order too. Use it from one thread at a time, and declare it after all that its tasks use.
class ThreadPool {
 public:
  // `index` counts the job's tasks. `thread` counts the pool's threads, so that each can have scratch of its own.
  using Task = std::function<void(size_t index, int thread)>;

  explicit ThreadPool(const Workers& workers) : workers_(workers) {}
  // Waits for the tasks that have begun, and drops the others.
  ~ThreadPool();

  // Starts threads until there are `count`. Throws as StartThread does.
  void GrowTo(size_t count);

  // Needs a thread, and a `count` of at least one.
  void Submit(size_t count, Task task);
  // Whether all tasks of the oldest job have ended, or do so within the timeout.
  bool OldestIsDone(std::chrono::milliseconds timeout = {});
  // Waits for the oldest job and removes it. If any of its tasks threw, it stays, and this throws the first exception.
  void CollectOldest();

 private:
  struct Job {
    Task task;
    size_t count = 0;
    size_t begun = 0;
    size_t ended = 0;
    std::exception_ptr error;

    bool done() const { return ended == count; }
  };

  void Work(int thread);

  const Workers workers_;
  std::vector<std::thread> threads_;

  Mutex mutex_;
  ConditionVariable task_offered_;
  ConditionVariable oldest_done_;
  std::deque<Job> jobs_ SEEKLESS_GUARDED_BY(mutex_);
  size_t next_job_ SEEKLESS_GUARDED_BY(mutex_) = 0;  // the first of jobs_ with a task that has not begun
  bool stopping_ SEEKLESS_GUARDED_BY(mutex_) = false;
};

}  // namespace seekless::system
