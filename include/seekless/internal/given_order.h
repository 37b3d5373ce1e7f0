// Reading in an order that someone else's sampler chooses. seekless.torch.DataLoader is built on this.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "seekless/pack.h"
#include "seekless/reader.h"

namespace seekless::internal {

// What Reader::Start takes in place of its own plan. The first three are aligned, in the order of delivery.
struct GivenOrder {
  std::vector<int64_t> ids;
  // Records are read by rising key. Deliveries of one id with the same key share a read.
  std::vector<int64_t> read_keys;
  std::vector<int64_t> repeats;  // tell apart the copies of a sample, for their draws
  std::vector<int64_t> batch_sizes;
  uint64_t seed = 0;           // of the draws
  bool whole_records = false;  // without decoding, each of a batch's files is its record, for SampleTransform
};

struct Arrangement {
  std::vector<int64_t> places;  // in the list of ids, in the order of delivery
  std::vector<int64_t> read_keys;
};

// A rank's share of `ids`, which may repeat, in a random order that is read in long runs. Shares are as equal as can
// be.
Arrangement Arrange(const Pack& pack, std::span<const int64_t> ids, uint64_t seed, uint64_t window_bytes,
                    const Placement& placement);

// Keys that read `ids` in groups of about `group_bytes`, each in the stored order.
std::vector<int64_t> SortedReadKeys(const Pack& pack, std::span<const int64_t> ids, uint64_t group_bytes);

enum class Seeking {
  kCheap,        // the records are cached, or in order, or on a medium without a head to move
  kUntilCached,  // they are on a hard disk or a server, and would fit in the cache
  kAlways,
};

// What it costs to read `ids` in their order.
Seeking CostOfSeeking(const Pack& pack, std::span<const int64_t> ids);

}  // namespace seekless::internal
