#include "converter/shuffle/prepare_pool.h"

#include "converter/prepare.h"

namespace seekless::converter {

PreparePool::PreparePool(const format::Packing& packing, int threads) {
  try {
    for (int i = 0; i < threads; ++i) threads_.emplace_back([this, packing] { Work(packing); });
  } catch (...) {
    Stop();
    throw;
  }
}

PreparePool::~PreparePool() { Stop(); }

void PreparePool::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  job_added_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void PreparePool::Submit(PreparedFile file, std::optional<std::vector<uint8_t>> bytes) {
  const std::lock_guard lock(mutex_);
  Job& job = jobs_.emplace_back(Job{.result = std::move(file), .done = !bytes});
  if (bytes) {
    job.bytes = std::move(*bytes);
    waiting_.push_back(&job);
    job_added_.notify_one();
  }
  job.held_bytes = job.bytes.size() + kWaitingFileOverhead;
  held_bytes_ += job.held_bytes;
}

std::optional<PreparedFile> PreparePool::TakeOldest(bool wait) {
  std::unique_lock lock(mutex_);
  if (jobs_.empty()) return {};
  Job& job = jobs_.front();
  if (wait) job_done_.wait(lock, [&] { return job.done; });
  if (!job.done) return {};
  if (job.failure) std::rethrow_exception(job.failure);
  PreparedFile result = std::move(job.result);
  held_bytes_ -= job.held_bytes;
  jobs_.pop_front();
  return result;
}

void PreparePool::Work(const format::Packing& packing) {
  Preparer preparer(packing);
  std::unique_lock lock(mutex_);
  while (true) {
    job_added_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return;
    Job& job = *waiting_.front();
    waiting_.pop_front();
    lock.unlock();
    try {
      job.result.record = EncodeForBucket(preparer.Prepare(job.bytes));
    } catch (const CorruptDataError& error) {
      job.result.file.text = error.what();
    } catch (...) {
      job.failure = std::current_exception();  // such as a lack of memory, which is not the file's fault
    }
    job.bytes = std::vector<uint8_t>();
    lock.lock();
    job.done = true;
    job_done_.notify_one();
  }
}

}  // namespace seekless::converter
