// Prepares files on many threads, and hands them back in the order in which they came.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "converter/shuffle/spool.h"
#include "format/manifest.h"

namespace seekless::converter {

// For one calling thread.
class PreparePool {
 public:
  PreparePool(format::Packing packing, int threads);
  PreparePool(const PreparePool&) = delete;
  ~PreparePool();

  // Without `bytes`, the file only keeps its place in the queue. A large image has `decoding_bytes`, which its thread
  // gives back at once.
  void Submit(PreparedFile file, std::optional<std::vector<uint8_t>> bytes, uint64_t decoding_bytes);

  // The oldest file, if it is ready or `wait` is set. Gives nothing when the pool is empty.
  std::optional<PreparedFile> TakeOldest(bool wait);

  // The memory of the files between Submit and TakeOldest.
  uint64_t held_bytes() const { return held_bytes_; }
  // The sum of their `decoding_bytes`.
  uint64_t decoding_bytes() const { return decoding_bytes_; }

 private:
  struct Job {
    PreparedFile result;
    std::vector<uint8_t> bytes;
    uint64_t held_bytes = 0;
    uint64_t decoding_bytes = 0;
    bool done = false;
    std::exception_ptr failure;
  };

  void Work();
  void Stop();
  [[noreturn]] void Rethrow(const Job& job) const;

  const format::Packing packing_;
  uint64_t held_bytes_ = 0;
  uint64_t decoding_bytes_ = 0;
  std::mutex mutex_;
  std::condition_variable job_added_;
  std::condition_variable job_done_;
  std::deque<Job> jobs_;
  std::deque<Job*> waiting_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace seekless::converter
