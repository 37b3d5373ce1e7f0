#include "reader/meter.h"

#include <fmt/core.h>

#include <utility>

#include "seekless/internal/verdict.h"

namespace seekless::reader {
namespace {

constexpr double kNegligibleThreadWait = 0.15;      // of the decoding threads' time
constexpr uint64_t kNegligibleNetworkDivisor = 50;  // of the bytes read

double InSeconds(std::chrono::nanoseconds time) { return std::chrono::duration<double>(time).count(); }

double Fraction(std::chrono::nanoseconds part, std::chrono::nanoseconds whole) {
  return whole.count() > 0 ? InSeconds(part) / InSeconds(whole) : 0;
}

}  // namespace

void Meter::CountBatch(size_t images, size_t replaced, const DecodeTimes& times, const ReadCounters& counters) {
  if (++batches_ == 2 && reading_ != Reading::kSwept) first_ = last_;
  last_ = {Clock::now() - start_, waited_, times};
  counts_.images += images;
  counts_.replaced += replaced;
  counts_.read_retries = counters.retries;
  counts_.cache_hit_bytes = counters.cached_bytes;
  counts_.network_bytes = counters.network_bytes;
  counts_.cache_dir_hit_bytes = counters.cache_dir_bytes;
  counts_.bytes_read = counts_.cache_hit_bytes + counts_.network_bytes + counts_.cache_dir_hit_bytes +
                       counters.direct_bytes + counters.buffered_bytes;
  counts_.io_mode.clear();
  for (const auto& [name, bytes] :
       {std::pair("direct", &counters.direct_bytes), std::pair("buffered", &counters.buffered_bytes),
        std::pair("cached", &counters.cached_bytes), std::pair("network", &counters.network_bytes),
        std::pair("cache_dir", &counters.cache_dir_bytes)}) {
    if (*bytes > 0) counts_.io_mode.append(counts_.io_mode.empty() ? "" : "+").append(name);
  }
}

ReaderStats Meter::Stats(int threads) const {
  ReaderStats stats = counts_;
  stats.threads = threads;
  stats.reading = NameOf(reading_);
  if (batches_ == 0) {
    stats.verdict = "unknown";
    stats.advice = "No batch has been delivered yet.";
    return stats;
  }
  stats.seconds = InSeconds(last_.elapsed);
  stats.wait_seconds = InSeconds(last_.waited);
  stats.images_per_second = static_cast<double>(stats.images) / stats.seconds;
  stats.bytes_per_second = static_cast<double>(stats.bytes_read) / stats.seconds;
  Judge(stats);
  return stats;
}

void Meter::Judge(ReaderStats& stats) const {
  const double trainer_wait = Fraction(last_.waited - first_.waited, last_.elapsed - first_.elapsed);
  const auto disk_time = last_.times.waiting_for_disk - first_.times.waiting_for_disk;
  const auto memory_time = last_.times.waiting_for_memory - first_.times.waiting_for_memory;
  const auto thread_time = disk_time + memory_time + last_.times.working - first_.times.working;
  const double disk_wait = Fraction(disk_time, thread_time);
  if (trainer_wait < internal::kNegligibleTrainerWait) {
    stats.verdict = "trainer-bound";
    stats.advice = "The loader keeps up, and the trainer hardly waits. Only a faster training step would help.";
  } else if (disk_wait > kNegligibleThreadWait && stats.network_bytes > stats.bytes_read / kNegligibleNetworkDivisor) {
    stats.verdict = "network-bound";
    stats.advice = fmt::format(
        "The network is the limit: the trainer waits {:.0f}% of the time. More threads or workers will not help. Keep "
        "the pack on a local disk, by giving the loader a cache_dir with room for it.",
        100 * trainer_wait);
  } else if (disk_wait > kNegligibleThreadWait && stats.cache_hit_bytes < stats.bytes_read) {
    stats.verdict = "disk-bound";
    stats.advice = fmt::format(
        "The disk is the limit: the trainer waits {:.0f}% of the time. More threads or workers will not help. If the "
        "pack fits in memory, later epochs will be faster. Otherwise, pack smaller images with --max-short-side.",
        100 * trainer_wait);
  } else if (Fraction(memory_time, thread_time) > kNegligibleThreadWait) {
    stats.verdict = "decode-bound";
    stats.advice = fmt::format(
        "The images are so large that only a few are decoded at once, so the trainer waits {:.0f}% of the time. More "
        "threads will not help. Raise window_bytes, which gives them more memory.",
        100 * trainer_wait);
  } else {
    stats.verdict = "decode-bound";
    stats.advice = fmt::format(
        "Decoding is the limit: the trainer waits {:.0f}% of the time for {} thread{}. A faster disk will not help. "
        "Give the loader more cores. If there are none, pack smaller images with --max-short-side.",
        100 * trainer_wait, stats.threads, stats.threads == 1 ? "" : "s");
  }
}

}  // namespace seekless::reader
