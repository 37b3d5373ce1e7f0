// The second step of the plan: from a rank's share of the sequence to what it reads and delivers.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reader/plan/plan.h"
#include "reader/plan/sequence.h"

namespace seekless::reader {

// The samples that an epoch has still to deliver. A planner takes one stretch after another off them.
struct RemainingItems {
  RemainingItems(const Population& population, const PlanSettings& settings, uint64_t epoch)
      : population(population), settings(settings), epoch(epoch), items(EpochSequence(population, settings, epoch)) {}

  // The order in which a rank delivers its share of the items, as indices into that. Shuffling mixes it within a
  // window.
  std::vector<uint32_t> DeliveryOrder(std::span<const Item> share, uint64_t window_bytes, uint64_t rank) const;
  // `delivered` is aligned with `items`.
  void EndStretch(const std::vector<bool>& delivered);

  const Population& population;
  const PlanSettings& settings;
  uint64_t epoch;
  std::vector<Item> items;
  uint64_t stretches_done = 0;
};

// Delivers the items at these indices, and reads them in the order of the share. The batches are left to the caller.
Plan PlanToDeliver(std::span<const Item> share, std::span<const uint32_t> pending);

}  // namespace seekless::reader
