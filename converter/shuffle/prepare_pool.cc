#include "converter/shuffle/prepare_pool.h"

#include <fmt/core.h>

#include <cerrno>

#include "converter/prepare.h"
#include "seekless/text.h"
#include "system/threads.h"

namespace seekless::converter {

PreparePool::PreparePool(format::Packing packing, int threads) : packing_(std::move(packing)) {
  try {
    for (int i = 0; i < threads; ++i) {
      threads_.push_back(system::StartThread({"seekless-pack", threads, "--threads"}, [this] { Work(); }));
    }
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

void PreparePool::Submit(PreparedFile file, std::optional<std::vector<uint8_t>> bytes, uint64_t decoding_bytes) {
  const std::lock_guard lock(mutex_);
  Job& job = jobs_.emplace_back(Job{.result = std::move(file), .decoding_bytes = decoding_bytes, .done = !bytes});
  decoding_bytes_ += decoding_bytes;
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
  if (job.failure) Rethrow(job);
  PreparedFile result = std::move(job.result);
  held_bytes_ -= job.held_bytes;
  decoding_bytes_ -= job.decoding_bytes;
  jobs_.pop_front();
  return result;
}

void PreparePool::Rethrow(const Job& job) const try {
  std::rethrow_exception(job.failure);
} catch (const std::bad_alloc&) {
  throw IoError(
      fmt::format("out of memory: decoding {} takes about {} MiB. Lower --threads, which is {}, or --memory",
                  Printable(job.result.file.path), (Preparer::Cost(packing_, job.bytes) >> 20) + 1, threads_.size()),
      ENOMEM);
}

void PreparePool::Work() {
  std::optional<Preparer> preparer;
  std::unique_lock lock(mutex_);
  while (true) {
    job_added_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return;
    Job& job = *waiting_.front();
    waiting_.pop_front();
    lock.unlock();
    try {
      if (!preparer) preparer.emplace(packing_);
      job.result.record = EncodeForBucket(preparer->Prepare(job.bytes));
    } catch (const CorruptDataError& error) {
      job.result.file.text = error.what();
    } catch (...) {
      job.failure = std::current_exception();  // such as a lack of memory, which is not the file's fault
    }
    if (job.decoding_bytes > 0 || job.failure) preparer.reset();
    if (!job.failure) job.bytes = std::vector<uint8_t>();
    lock.lock();
    job.done = true;
    job_done_.notify_one();
  }
}

}  // namespace seekless::converter
