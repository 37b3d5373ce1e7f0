#include "reader/plan/share.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

#include "seekless/internal/random.h"

namespace seekless::reader {
namespace {

// The indices of `keys`, stably sorted by the 32 leading bits that keys below `bound` have.
std::vector<uint32_t> OrderByKey(std::vector<uint64_t> keys, uint64_t bound) {
  constexpr int kDigitBits = 11;
  constexpr uint64_t kDigitMask = (1 << kDigitBits) - 1;
  const int dropped_bits = std::max(0, static_cast<int>(std::bit_width(bound)) - 32);
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = keys[i] >> dropped_bits << 32 | i;
  std::vector<uint64_t> sorted(keys.size());
  for (int shift = 32; shift < 64; shift += kDigitBits) {
    std::array<uint32_t, kDigitMask + 1> starts{};
    for (const uint64_t key : keys) ++starts[key >> shift & kDigitMask];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), uint32_t{0});
    for (const uint64_t key : keys) sorted[starts[key >> shift & kDigitMask]++] = key;
    keys.swap(sorted);
  }
  return {keys.begin(), keys.end()};
}

// Orders a share by the bytes read before each sample plus a random offset below the window. So no record stays in
// memory for longer than a window of reading. A sample's copies get offsets at equal distances.
std::vector<uint32_t> MixWithinWindow(std::span<const Item> share, std::span<const uint32_t> record_bytes,
                                      uint64_t window_bytes, internal::Random random) {
  std::vector<uint64_t> keys(share.size());
  uint64_t bytes_before = 0;
  for (size_t first = 0, copies = 0; first < share.size(); first += copies) {
    const uint32_t position = share[first].position;
    for (copies = 1; first + copies < share.size() && share[first + copies].position == position;) ++copies;
    const uint64_t spacing = window_bytes / copies;
    const uint64_t offset = random.Below(spacing);
    for (size_t copy = 0; copy < copies; ++copy) keys[first + copy] = bytes_before + offset + copy * spacing;
    bytes_before += record_bytes[position];
  }
  return OrderByKey(std::move(keys), bytes_before + window_bytes);
}

}  // namespace

std::vector<uint32_t> RemainingItems::DeliveryOrder(std::span<const Item> share, uint64_t window_bytes,
                                                    uint64_t rank) const {
  if (settings.shuffle) {
    return MixWithinWindow(share, population.record_bytes, window_bytes,
                           internal::Random({kWindowStream, settings.seed, epoch, stretches_done, rank}));
  }
  std::vector<uint32_t> order(share.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Plan PlanToDeliver(std::span<const Item> share, std::span<const uint32_t> pending) {
  Plan plan;
  constexpr uint32_t kNotRead = UINT32_MAX;
  std::vector<uint32_t> read_of(share.size(), kNotRead);
  for (const uint32_t i : pending) read_of[i] = 0;
  for (size_t i = 0; i < share.size(); ++i) {
    if (read_of[i] == kNotRead) continue;
    if (plan.reads.empty() || plan.reads.back() != share[i].position) plan.reads.push_back(share[i].position);
    read_of[i] = plan.reads.size() - 1;
  }
  plan.deliveries.reserve(pending.size());
  for (const uint32_t i : pending) plan.deliveries.push_back({read_of[i], share[i].repeat});
  return plan;
}

void RemainingItems::EndStretch(const std::vector<bool>& delivered) {
  size_t kept = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    if (!delivered[i]) items[kept++] = items[i];
  }
  items.resize(kept);
  ++stretches_done;
}

}  // namespace seekless::reader
