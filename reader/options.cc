#include "reader/options.h"

#include <fmt/core.h>

#include "reader/plan/plan.h"
#include "seekless/internal/buckets.h"
#include "seekless/internal/wording.h"

namespace seekless::reader {
namespace {

constexpr int kMaxThreads = 4096;

template <typename T>
void CheckRange(const char* name, T value, std::type_identity_t<T> low, std::type_identity_t<T> high) {
  if (value >= low && value <= high) return;
  throw UsageError(fmt::format("{} is {}, but must be from {} to {}", name, value, low, high));
}

}  // namespace

void CheckOptions(const ReaderOptions& options) {
  CheckRange("batch_size", options.batch_size, 1, kMaxBatchSize);
  CheckRange("threads", options.threads, 0, kMaxThreads);
  CheckRange("window_bytes", options.window_bytes, 1, kMaxWindowBytes);
  CheckRange("repeats", options.repeats, 1, kMaxRepeats);
  if (options.reducing_gap && !(*options.reducing_gap >= 1)) {
    throw UsageError(fmt::format("reducing_gap is {}, but must be at least 1", *options.reducing_gap));
  }
  CheckPlacement(options.placement);
  internal::CheckBuckets(options.buckets);
  if (options.weights && options.balance_classes) throw UsageError("give weights or balance_classes, not both");
  if (!options.shuffle && (options.weights || options.balance_classes || options.repeats > 1)) {
    throw UsageError("weights and repeats draw samples at random, so they need " + internal::Setting("shuffle", true));
  }
}

void CheckPlacement(const Placement& placement) {
  CheckRange("world_size", placement.world_size, 1, kMaxWorldSize);
  CheckRange("rank", placement.rank, 0, placement.world_size - 1);
  CheckRange("local_ranks", placement.local_ranks, 1, kMaxWorldSize);
}

}  // namespace seekless::reader
