// The plan where each batch is of one bucket. Every bucket's samples are cut into batches in the order of reading, for
// all ranks together, and each rank takes an equal stretch of those batches. So a bucket leaves one short batch in an
// epoch, however many ranks there are. As with plan.h, saved states rely on the exact output.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reader/plan/plan.h"

namespace seekless::reader {

// As PlanEpoch, for a population that has buckets.
Plan PlanBuckets(const Population& population, const PlanSettings& settings, uint64_t epoch,
                 std::span<const Stretch> stretches, uint64_t rank);

// For each stretch, the batches that all ranks together have left as it begins. The first number is the same in every
// epoch. Each is a multiple of its world size, unless there are too few samples for that.
std::vector<uint64_t> CountBucketBatches(const Population& population, const PlanSettings& settings, uint64_t epoch,
                                         std::span<const Stretch> stretches);

}  // namespace seekless::reader
