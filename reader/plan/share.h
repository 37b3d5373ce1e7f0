// The second step of the plan: from a rank's share of the sequence to what it reads and delivers.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reader/plan/plan.h"
#include "reader/plan/sequence.h"
#include "seekless/internal/random.h"

namespace seekless::reader {

// Orders a share by the bytes read before each sample plus a random offset below the window. So no record stays in
// memory for longer than a window of reading. A sample's copies get offsets at equal distances.
std::vector<uint32_t> MixWithinWindow(std::span<const Item> share, std::span<const uint32_t> record_bytes,
                                      uint64_t window_bytes, internal::Random random);

// Delivers the items at these indices, and reads them in the order of the share. The batches are left to the caller.
Plan PlanToDeliver(std::span<const Item> share, std::span<const uint32_t> pending);

// `delivered` is aligned with `items`.
void RemoveItems(const std::vector<bool>& delivered, std::vector<Item>& items);

}  // namespace seekless::reader
