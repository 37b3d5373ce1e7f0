// Reading in an order that someone else's sampler chooses. seekless.torch.DataLoader is built on this.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "seekless/pack.h"

namespace seekless::internal {

// What Reader::Start takes in place of its own plan. After a batch with a damaged or refused sample, for which Next
// throws, the reader goes on with the next batch.
//
// With ReaderOptions::whole_records, a record that the page cache holds may come without its bytes. A worker reads it
// from there faster than it could be handed over.
struct GivenOrder {
  std::vector<int64_t> ids;      // in the order of delivery
  std::vector<int64_t> repeats;  // aligned with the ids. They tell apart the copies of a sample, for their draws.
  std::vector<int64_t> batch_sizes;
  uint64_t seed = 0;         // of the draws
  bool is_arranged = false;  // whether the order was taken from what Arrange returned
  bool is_shared = false;    // whether other ranks of this machine read the records in between at the same time
};

// The places in `ids`, which may repeat, in a random order that is read in long runs. That order is `plans` plans, one
// after the other, as equal in length as can be. Each covers its own part of the pack.
std::vector<int64_t> Arrange(const Pack& pack, std::span<const int64_t> ids, uint64_t seed, uint64_t window_bytes,
                             uint64_t plans);

enum class Seeking {
  kCheap,        // the records are cached, or on a medium that answers at once
  kUntilCached,  // they are on a slow disk or a server, and would fit in the cache
  kAlways,
};

// What it costs to read `ids` in a random order. `cache_bytes` is as in ReaderOptions.
Seeking CostOfSeeking(const Pack& pack, std::span<const int64_t> ids, std::optional<uint64_t> cache_bytes);

}  // namespace seekless::internal
