// A mutex whose use clang checks (-Wthread-safety). Other compilers ignore the annotations.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#ifdef __clang__
#define SEEKLESS_THREAD_SAFETY(attribute) __attribute__((attribute))
#else
#define SEEKLESS_THREAD_SAFETY(attribute)
#endif

// After a member that may be used only while `mutex` is held.
#define SEEKLESS_GUARDED_BY(mutex) SEEKLESS_THREAD_SAFETY(guarded_by(mutex))
// After a function or lambda whose caller must hold `mutex`.
#define SEEKLESS_REQUIRES(mutex) SEEKLESS_THREAD_SAFETY(requires_capability(mutex))
// After a function or lambda that clang cannot follow, such as one that returns with a mutex held.
#define SEEKLESS_UNCHECKED_LOCKING SEEKLESS_THREAD_SAFETY(no_thread_safety_analysis)

namespace seekless::system {

class SEEKLESS_THREAD_SAFETY(capability("mutex")) Mutex {
 public:
  void Lock() SEEKLESS_THREAD_SAFETY(acquire_capability()) { mutex_.lock(); }
  void Unlock() SEEKLESS_THREAD_SAFETY(release_capability()) { mutex_.unlock(); }

 private:
  friend class MutexLock;
  friend class ConditionVariable;
  std::mutex mutex_;
};

// Holds a mutex until the end of the scope, except between Unlock and Lock.
class SEEKLESS_THREAD_SAFETY(scoped_lockable) MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) SEEKLESS_THREAD_SAFETY(acquire_capability(mutex)) : lock_(mutex.mutex_) {}
  ~MutexLock() SEEKLESS_THREAD_SAFETY(release_capability()) {}

  void Unlock() SEEKLESS_THREAD_SAFETY(release_capability()) { lock_.unlock(); }
  void Lock() SEEKLESS_THREAD_SAFETY(acquire_capability()) { lock_.lock(); }

 private:
  std::unique_lock<std::mutex> lock_;
};

// Wait in a loop: `while (!ready_) changed_.Wait(mutex_);`. Clang could not check a predicate in a lambda.
class ConditionVariable {
 public:
  using Clock = std::chrono::steady_clock;

  void Wait(Mutex& mutex) SEEKLESS_REQUIRES(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    condition_.wait(lock);
    lock.release();
  }

  // False once the deadline has passed.
  bool WaitUntil(Mutex& mutex, Clock::time_point deadline) SEEKLESS_REQUIRES(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    const std::cv_status status = condition_.wait_until(lock, deadline);
    lock.release();
    return status == std::cv_status::no_timeout;
  }

  void NotifyOne() { condition_.notify_one(); }
  void NotifyAll() { condition_.notify_all(); }

 private:
  std::condition_variable condition_;
};

}  // namespace seekless::system
