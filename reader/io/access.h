// How a reader gets at its records: how much it holds, what it caches, and what it does about an order that jumps.
#pragma once

#include <cstdint>
#include <string_view>

#include "reader/plan/plan.h"
#include "reader/plan/selection.h"
#include "seekless/reader.h"

namespace seekless::reader {

enum class Reading {
  kRuns,
  kSwept,      // the records are first read into the cache, in the stored order
  kScattered,  // each is read by itself, which costs little on this medium
  kSeeking,    // each is read by itself from a slow medium. The reads of a window are sorted.
};

// As ReaderStats names it.
std::string_view NameOf(Reading reading);

struct Access {
  Reading reading = Reading::kRuns;
  uint64_t memory_bytes = 0;  // the window and the read-ahead together
  uint32_t cached_end = 0;    // records before this position are kept in the page cache
  // Unless it is 0, other ranks of this machine want the records in between. So gaps up to this long pass through the
  // page cache too, where the first rank to come leaves them for the others.
  uint64_t shared_gap_bytes = 0;
  uint64_t waiting_bytes = 0;  // the most memory, beside the window, for the records that Plan::waits_long marks
  bool leaves_cached = false;  // whether a record that the cache holds is delivered without its bytes
};

// For a plan that chose its own order.
Access AccessForPlan(const Selection& selection, const ReaderOptions& options);

// For a plan whose order of delivery was given. It chooses the plan's reads. The flags are those of GivenOrder.
Access AccessForOrder(const Selection& selection, const ReaderOptions& options, bool is_arranged, bool is_shared,
                      Plan& plan);

}  // namespace seekless::reader
