#pragma once

#include <chrono>
#include <cstdint>

#include "reader/decode/decode_pool.h"
#include "reader/io/load.h"
#include "seekless/reader.h"

namespace seekless::reader {

// Times one epoch, and says what limits it.
class Meter {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Meter(Reading reading = Reading::kRuns) : reading_(reading) {}

  void CountWait(Clock::duration waited) { waited_ += waited; }
  void CountBatch(size_t images, size_t replaced, const DecodeTimes& times, const ReadCounters& counters);
  ReaderStats Stats(int threads) const;

 private:
  struct Moment {
    Clock::duration elapsed{};
    Clock::duration waited{};
    DecodeTimes times;
  };

  void Judge(ReaderStats& stats) const;

  Reading reading_;
  Clock::time_point start_ = Clock::now();
  Clock::duration waited_{};
  uint64_t batches_ = 0;
  // At the first batch. The verdict leaves that out, since it always waits for the window to fill. A sweep does count.
  Moment first_;
  Moment last_;
  ReaderStats counts_;
};

}  // namespace seekless::reader
