#include "reader/plan/given_order.h"

#include <algorithm>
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
  if (plan.batch_starts.back() != count || order.repeats.size() != count) {
    throw UsageError("the parts of the order differ in length");
  }
  for (uint32_t i = 0; i < count; ++i) {
    plan.reads.push_back(index.PositionOf(order.ids[i]));
    plan.deliveries.push_back({i, static_cast<uint32_t>(order.repeats[i])});
  }
  return plan;
}

// With each sample's count as its weight, and as many draws as the counts add up to, the planner draws exactly those.
std::vector<int64_t> internal::Arrange(const Pack& pack, std::span<const int64_t> ids, uint64_t seed,
                                       uint64_t window_bytes, uint64_t plans) {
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
  std::vector<int64_t> arranged;
  arranged.reserve(ids.size());
  for (const reader::Plan& plan : reader::PlanAllRanks(
           {index.record_bytes(), index.shard_starts(), selected, counts, ids.size(), index.group_starts()},
           {.shuffle = true, .seed = seed, .window_bytes = window_bytes}, std::clamp<uint64_t>(plans, 1, ids.size()))) {
    for (const reader::Delivery& delivery : plan.deliveries) {
      arranged.push_back(places[first_place[plan.reads[delivery.read]] + delivery.repeat].second);
    }
  }
  return arranged;
}

}  // namespace seekless
