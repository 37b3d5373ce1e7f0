// How samples divide into ranks' shares, and shares into batches.
#pragma once

#include <algorithm>
#include <cstdint>

namespace seekless::reader {

struct Batching {
  uint64_t samples = 0;
  uint64_t world_size = 1;
  uint64_t batch_size = 1;
  bool drop_last = false;

  // Shares are contiguous. The first ranks take the remainder, one sample each.
  uint64_t ShareBegin(uint64_t rank) const { return rank * ShortShare() + std::min(rank, LongRanks()); }
  uint64_t Share(uint64_t rank) const { return ShortShare() + (rank < LongRanks()); }

  // Whether every rank can have the same number of batches, none of them empty.
  bool IsEven() const { return drop_last || ShortShare() >= BatchesFor(Share(0)); }

  uint64_t Count(uint64_t rank) const {
    return drop_last ? ShortShare() / batch_size : BatchesFor(Share(IsEven() ? 0 : rank));
  }

  // The samples in a rank's first `steps` batches.
  uint64_t Delivered(uint64_t rank, uint64_t steps) const {
    const uint64_t count = Count(rank);
    const uint64_t share = Share(rank);
    if (steps >= count) return drop_last ? count * batch_size : share;
    // A rank that is one sample short of its last batch halves the one before.
    if (steps * batch_size == share) return share - batch_size / 2;
    return steps * batch_size;
  }

  // The samples that all ranks together have left after `steps` batches.
  uint64_t Remaining(uint64_t steps) const {
    return samples - LongRanks() * Delivered(0, steps) - (world_size - LongRanks()) * Delivered(world_size - 1, steps);
  }

 private:
  uint64_t ShortShare() const { return samples / world_size; }
  uint64_t LongRanks() const { return samples % world_size; }
  uint64_t BatchesFor(uint64_t share) const { return (share + batch_size - 1) / batch_size; }
};

}  // namespace seekless::reader
