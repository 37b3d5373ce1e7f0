// The epoch plan: what a rank reads and in which order it delivers. It is a pure function of its arguments. Saved
// states and golden tests rely on its exact output, so a change needs a new kPlanVersion, with the old planner kept.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace seekless::reader {

inline constexpr uint64_t kPlanVersion = 1;

inline constexpr uint64_t kMaxWorldSize = 1 << 20;
inline constexpr uint64_t kMaxBatchSize = 1 << 24;
inline constexpr uint64_t kMaxWindowBytes = uint64_t{1} << 44;
inline constexpr uint32_t kMaxRepeats = 1024;

// What plans are made from. A position is a record's place in the stored order.
struct Population {
  std::span<const uint32_t> record_bytes;     // by position
  std::span<const uint32_t> shard_starts;     // each shard's first position, then the count
  std::span<const uint32_t> selected;         // rising positions
  std::span<const uint32_t> weights;          // by position, or empty
  uint64_t samples = selected.size();         // in an epoch. Another number needs weights.
  std::span<const uint32_t> group_starts{};   // see Index::group_starts; one group may be left out
  std::span<const uint32_t> ids{};            // by position. Only PlanSettings::by_id needs them.
  std::span<const uint16_t> buckets{};        // by position, or empty
  std::span<const uint32_t> bucket_counts{};  // the selected records in each bucket
};

struct PlanSettings {
  bool shuffle = false;
  bool drop_last = false;
  uint64_t seed = 0;
  uint64_t window_bytes = 0;
  uint32_t repeats = 1;
  bool by_id = false;  // without shuffling
};

// A part of an epoch with one world size and batch size. Saved states list them as "stages".
struct Stretch {
  uint64_t world_size = 1;
  uint64_t batch_size = 1;
  uint64_t steps = 0;

  friend bool operator==(const Stretch&, const Stretch&) = default;
};

struct Delivery {
  uint32_t read = 0;    // an index into Plan::reads
  uint32_t repeat = 0;  // which copy of the sample this is
};

struct Plan {
  std::vector<uint32_t> reads;  // positions, in the order of reading
  std::vector<Delivery> deliveries;
  std::vector<uint32_t> batch_starts{0};  // indices into `deliveries`, then its size
  // Aligned with `reads`, or empty. It marks the records that wait for their batch while over a window is read.
  std::vector<bool> waits_long;

  size_t batch_count() const { return batch_starts.size() - 1; }
  std::span<const Delivery> Batch(size_t step) const {
    return std::span(deliveries).subspan(batch_starts[step], batch_starts[step + 1] - batch_starts[step]);
  }
};

// What `rank` has still to deliver after the steps of all stretches, at the world size and batch size of the last.
Plan PlanEpoch(const Population& population, const PlanSettings& settings, uint64_t epoch,
               std::span<const Stretch> stretches, uint64_t rank);

// The plans of all ranks for a whole epoch, each as one batch.
std::vector<Plan> PlanAllRanks(const Population& population, const PlanSettings& settings, uint64_t world_size);

}  // namespace seekless::reader
