#pragma once

#include <cstdint>
#include <memory>

#include "reader/decode/decode_pool.h"
#include "reader/io/read_ahead.h"

namespace seekless::reader {

// The threads and memory of a running reader. They last for as long as one whole epoch follows another. Use it
// from one thread at a time.
class Stream {
 public:
  // `output` and `options` outlive the stream. Without a planner, no epoch follows the first.
  Stream(std::shared_ptr<const Selection> selection, const Output& output, const ReaderOptions& options,
         const Access& access, Plan first, uint64_t epoch, ReadAhead::WholeEpochPlanner planner);
  ~Stream() { read_ahead_.Cancel(); }

  // Whether Advance would begin this epoch.
  bool LeadsTo(uint64_t epoch) const { return leads_on_ && pool_.done() && epoch == read_ahead_.schedule().epoch + 1; }
  void Advance() {
    read_ahead_.Advance();
    pool_.Begin();
  }

  int threads() const { return pool_.threads(); }
  DecodePool& pool() { return pool_; }
  const ReadCounters& counters() const { return read_ahead_.counters(); }

 private:
  std::shared_ptr<const Selection> selection_;
  bool leads_on_;
  ReadAhead read_ahead_;
  DecodePool pool_;
};

int ThreadCount(const ReaderOptions& options);

}  // namespace seekless::reader
