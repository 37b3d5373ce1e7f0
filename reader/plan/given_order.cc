#include "reader/plan/given_order.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace seekless {
namespace {

// Each id's position and its place in `ids`, by rising position.
std::vector<std::pair<uint32_t, uint32_t>> PlacesByPosition(const format::Index& index, std::span<const int64_t> ids) {
  if (ids.size() > INT32_MAX) throw UsageError("an epoch can have at most 2^31 - 1 samples");
  std::vector<std::pair<uint32_t, uint32_t>> places;
  places.reserve(ids.size());
  for (const int64_t id : ids) places.emplace_back(index.PositionOf(id), places.size());
  std::sort(places.begin(), places.end());
  return places;
}

}  // namespace

reader::Plan reader::PlanOf(const format::Index& index, const internal::GivenOrder& order) {
  const size_t count = order.ids.size();
  Plan plan;
  for (const int64_t size : order.batch_sizes) {
    if (size < 1) throw UsageError("a batch cannot be empty");
    plan.batch_starts.push_back(plan.batch_starts.back() + size);
  }
  if (plan.batch_starts.back() != count || order.read_keys.size() != count || order.repeats.size() != count) {
    throw UsageError("the parts of the order differ in length");
  }
  std::vector<uint32_t> by_key(count);
  std::iota(by_key.begin(), by_key.end(), 0);
  const auto key_of = [&](uint32_t i) { return std::pair(order.read_keys[i], order.ids[i]); };
  std::sort(by_key.begin(), by_key.end(), [&](uint32_t a, uint32_t b) { return key_of(a) < key_of(b); });
  plan.deliveries.resize(count);
  for (size_t n = 0; n < count; ++n) {
    const uint32_t i = by_key[n];
    if (n == 0 || key_of(i) != key_of(by_key[n - 1])) plan.reads.push_back(index.PositionOf(order.ids[i]));
    plan.deliveries[i] = {static_cast<uint32_t>(plan.reads.size() - 1), static_cast<uint32_t>(order.repeats[i])};
  }
  return plan;
}

// With each sample's count as its weight, and as many draws as the counts add up to, the planner draws exactly those.
internal::Arrangement internal::Arrange(const Pack& pack, std::span<const int64_t> ids, uint64_t seed,
                                        uint64_t window_bytes, const Placement& placement) {
  if (ids.empty()) return {};
  const format::Index& index = pack.index();
  const std::vector<std::pair<uint32_t, uint32_t>> places = PlacesByPosition(index, ids);
  std::vector<uint32_t> selected;
  std::vector<uint32_t> counts(index.size());
  std::vector<uint32_t> first_place(index.size());
  for (uint32_t i = 0; i < places.size(); ++i) {
    const uint32_t position = places[i].first;
    if (counts[position]++ > 0) continue;
    selected.push_back(position);
    first_place[position] = i;
  }
  const reader::Stretch one_batch{static_cast<uint64_t>(placement.world_size), ids.size(), 0};
  const reader::Plan plan = reader::PlanEpoch(
      {index.record_bytes(), index.shard_starts(), selected, counts, ids.size(), index.group_starts()},
      {.shuffle = true, .seed = seed, .window_bytes = window_bytes}, 0, {&one_batch, 1}, placement.rank);
  Arrangement arrangement;
  for (const reader::Delivery& delivery : plan.deliveries) {
    arrangement.places.push_back(places[first_place[plan.reads[delivery.read]] + delivery.repeat].second);
    arrangement.read_keys.push_back(delivery.read);
  }
  return arrangement;
}

std::vector<int64_t> internal::SortedReadKeys(const Pack& pack, std::span<const int64_t> ids, uint64_t group_bytes) {
  const format::Index& index = pack.index();
  std::vector<int64_t> keys;
  keys.reserve(ids.size());
  int64_t group = 0;
  uint64_t bytes = 0;
  for (const int64_t id : ids) {
    const uint32_t position = index.PositionOf(id);
    keys.push_back(group << 32 | position);
    bytes += index.record_bytes()[position];
    if (bytes < group_bytes) continue;
    ++group;
    bytes = 0;
  }
  return keys;
}

}  // namespace seekless
