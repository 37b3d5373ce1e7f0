// Chooses the order of a plan's reads where its order of delivery is fixed. Neither function changes what is delivered.
#pragma once

#include <cstdint>

#include "format/index.h"
#include "reader/plan/plan.h"

namespace seekless::reader {

struct RunsFound {
  uint64_t jumps = 0;       // from one part of the pack to another
  uint64_t held_bytes = 0;  // the most that has been read and is waiting for its delivery
};

// Reads each record together with its neighbours in the pack that are needed soon after it. If the order of delivery
// was mixed within a window, this finds the runs that it was mixed from, whatever a sampler has repeated or left out
// since. "Soon" is measured from the order itself, and is at least `least_window_bytes`.
RunsFound ReadInRuns(const format::Index& index, uint64_t least_window_bytes, Plan& plan);

// Reads the deliveries in groups of about `group_bytes`, each in the stored order.
void ReadSorted(const format::Index& index, uint64_t group_bytes, Plan& plan);

}  // namespace seekless::reader
