#include "reader/meter.h"

#include <gmock/gmock.h>

namespace seekless::reader {
namespace {

using namespace std::chrono_literals;

// Ten batches, after a first that waited long for the window.
ReaderStats StatsFor(std::chrono::nanoseconds wait, const DecodeTimes& each, bool cached) {
  Meter meter;
  ReadCounters counters;
  (cached ? counters.cached_bytes : counters.direct_bytes) = 1000;
  DecodeTimes times{0s, 100s};
  meter.CountWait(100s);
  for (int batch = 0; batch <= 10; ++batch) {
    meter.CountBatch(8, 0, times, counters);
    meter.CountWait(wait);
    times = {times.working + each.working, times.waiting_for_disk + each.waiting_for_disk,
             times.waiting_for_memory + each.waiting_for_memory};
  }
  return meter.Stats(2);
}

TEST(Meter, TellsTheThreeLimitsApart) {
  EXPECT_EQ(Meter().Stats(2).verdict, "unknown");
  EXPECT_EQ(StatsFor(0s, {1s, 0s}, false).verdict, "trainer-bound");
  EXPECT_EQ(StatsFor(1s, {1s, 10ms}, false).verdict, "decode-bound");
  EXPECT_EQ(StatsFor(1s, {1s, 1s}, true).verdict, "decode-bound");
  EXPECT_THAT(StatsFor(1s, {1s, 0s, 1s}, true).advice, ::testing::HasSubstr("window_bytes"));
  const ReaderStats stats = StatsFor(1s, {1s, 1s}, false);
  EXPECT_EQ(stats.verdict, "disk-bound");
  EXPECT_THAT(stats.advice, ::testing::HasSubstr("More threads or workers will not help"));
  EXPECT_EQ(stats.images, 88U);
  EXPECT_EQ(stats.wait_seconds, 110);
}

}  // namespace
}  // namespace seekless::reader
