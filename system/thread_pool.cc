#include "system/thread_pool.h"

#include <utility>

#include "system/invariant.h"

namespace seekless::system {

ThreadPool::~ThreadPool() {
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  task_offered_.NotifyAll();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::GrowTo(size_t count) {
  threads_.reserve(count);
  for (size_t i = threads_.size(); i < count; ++i) {
    threads_.push_back(StartThread(workers_, [this, i] { Work(static_cast<int>(i)); }));
  }
}

void ThreadPool::Submit(size_t count, Task task) {
  SEEKLESS_ASSERT(count > 0 && !threads_.empty());
  {
    const MutexLock lock(mutex_);
    jobs_.push_back({std::move(task), count});
  }
  task_offered_.NotifyOne();
}

bool ThreadPool::OldestIsDone(std::chrono::milliseconds timeout) {
  const MutexLock lock(mutex_);
  SEEKLESS_ASSERT(!jobs_.empty());
  const auto deadline = ConditionVariable::Clock::now() + timeout;
  bool has_time = timeout.count() > 0;
  while (has_time && !jobs_.front().done()) has_time = oldest_done_.WaitUntil(mutex_, deadline);
  return jobs_.front().done();
}

void ThreadPool::CollectOldest() {
  const MutexLock lock(mutex_);
  SEEKLESS_ASSERT(!jobs_.empty());
  while (!jobs_.front().done()) oldest_done_.Wait(mutex_);
  if (jobs_.front().error) std::rethrow_exception(jobs_.front().error);
  jobs_.pop_front();
  --next_job_;
}

void ThreadPool::Work(int thread) {
  MutexLock lock(mutex_);
  while (true) {
    while (!stopping_ && next_job_ == jobs_.size()) task_offered_.Wait(mutex_);
    if (stopping_) return;
    Job& job = jobs_[next_job_];
    const size_t index = job.begun++;
    if (job.begun == job.count) ++next_job_;
    const bool has_more = next_job_ < jobs_.size();
    lock.Unlock();
    if (has_more) task_offered_.NotifyOne();  // each thread wakes the next, so that no more wake than have work

    std::exception_ptr error;
    try {
      job.task(index, thread);
    } catch (...) {
      error = std::current_exception();
    }

    lock.Lock();
    if (!job.error) job.error = std::move(error);
    ++job.ended;
    if (job.done() && &job == &jobs_.front()) oldest_done_.NotifyOne();
  }
}

}  // namespace seekless::system
