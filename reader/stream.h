#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "reader/decode/decode_pool.h"
#include "reader/io/read_ahead.h"

namespace seekless::reader {

// The threads and memory of a running reader. They last for as long as one whole epoch follows another. Use it
// from one thread at a time.
class Stream {
 public:
  // `output` and `options` outlive the stream.
  Stream(std::shared_ptr<const Selection> selection, const Output& output, const ReaderOptions& options, Plan plan,
         uint64_t epoch, ReadAhead::WholeEpochPlanner planner);
  ~Stream();

  // Whether Advance would begin this epoch.
  bool LeadsTo(uint64_t epoch) const { return pool_ && pool_->done() && epoch == schedule_->epoch + 1; }
  void Advance();

  int threads() const { return static_cast<int>(scratch_.size()); }
  DecodePool& pool() { return *pool_; }
  const ReadCounters& counters() const { return schedule_->counters; }

 private:
  void StartPool();

  std::shared_ptr<const Selection> selection_;
  const Output& output_;
  const ReaderOptions& options_;
  std::vector<DecodeScratch> scratch_;
  std::shared_ptr<BatchAllocator> allocator_;
  std::shared_ptr<Schedule> schedule_;
  ReadAhead read_ahead_;
  std::optional<DecodePool> pool_;
};

int ThreadCount(const ReaderOptions& options);

}  // namespace seekless::reader
