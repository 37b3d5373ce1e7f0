// The first step of the plan: one sequence of an epoch's samples, in the order of reading, for all ranks together.
#pragma once

#include <cstdint>
#include <vector>

#include "reader/plan/plan.h"

namespace seekless::reader {

// Long enough that a hard disk spends a twentieth of its time seeking.
inline constexpr uint64_t kRunBytes = 32 << 20;

// Keeps apart the random streams of the plan and of the reader.
enum RandomStream : uint64_t { kRunStream = 1, kWeightStream, kWindowStream, kReplacementStream, kBucketStream };

struct Item {
  uint32_t position = 0;
  uint32_t repeat = 0;
};

// Has the population's number of samples. The copies that one read serves are adjacent.
std::vector<Item> EpochSequence(const Population& population, const PlanSettings& settings, uint64_t epoch);

}  // namespace seekless::reader
