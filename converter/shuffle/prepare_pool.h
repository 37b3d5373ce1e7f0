// Prepares files on many threads, and hands them back in the order in which they came.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "converter/prepare.h"
#include "converter/shuffle/spool.h"
#include "format/manifest.h"
#include "system/thread_pool.h"

namespace seekless::converter {

// For one calling thread.
class PreparePool {
 public:
  PreparePool(format::Packing packing, int threads);

  // Without `contents`, the file only keeps its place in the queue. `decoding_bytes` is 0 unless the image needs more
  // scratch than a thread may keep. Its thread then frees the scratch after it.
  void Submit(PreparedFile file, std::optional<FileContents> contents, uint64_t decoding_bytes);

  // The oldest file, if it is ready or `wait` is set. Gives nothing when the pool is empty.
  std::optional<PreparedFile> TakeOldest(bool wait);

  // The memory of the files between Submit and TakeOldest.
  uint64_t held_bytes() const { return held_bytes_; }
  // The sum of their `decoding_bytes`.
  uint64_t decoding_bytes() const { return decoding_bytes_; }

 private:
  struct Job {
    PreparedFile result;
    FileContents contents;
    uint64_t held_bytes = 0;
    uint64_t decoding_bytes = 0;
    bool is_in_pool = false;
  };

  void Prepare(Job& job, std::optional<Preparer>& preparer) const;

  const format::Packing packing_;
  uint64_t held_bytes_ = 0;
  uint64_t decoding_bytes_ = 0;
  std::deque<Job> jobs_;  // a job's `result` and `contents` belong to its task until that is collected
  std::vector<std::optional<Preparer>> preparers_;  // one for each thread
  system::ThreadPool pool_;
};

}  // namespace seekless::converter
