#include "converter/shuffle/shard_assignment.h"

#include <algorithm>

#include "seekless/internal/random.h"

namespace seekless::converter {

ShardAssignment ShardAssignment::Shuffled(uint32_t shard_count, uint64_t seed) {
  ShardAssignment assignment;
  assignment.shard_count_ = shard_count;
  assignment.seed_ = seed;
  return assignment;
}

ShardAssignment ShardAssignment::InOrder(uint32_t shard_count, const Listing& listing) {
  ShardAssignment assignment;
  assignment.shard_count_ = shard_count;
  // One byte more for each image spreads those of unknown size too.
  uint64_t total = 0;
  for (const ListedImage& image : listing.images) total += image.is_passed_over ? 0 : SourceBytes(image) + 1;
  __uint128_t before = 0;
  for (const ListedImage& image : listing.images) {
    if (image.is_passed_over) continue;
    assignment.ordered_shards_.emplace_back(image.key, static_cast<uint32_t>(before * shard_count / total));
    before += SourceBytes(image) + 1;
  }
  std::sort(assignment.ordered_shards_.begin(), assignment.ordered_shards_.end());
  return assignment;
}

ShardAssignment ShardAssignment::OfBuckets(const format::Packing& packing) {
  // The disk needs room for one bucket twice, and each costs a sync at every checkpoint.
  constexpr uint32_t kBuckets = 16;
  return packing.keep_order ? ShardAssignment() : Shuffled(kBuckets, packing.seed);
}

uint64_t ShardAssignment::Draw(uint64_t name_hash) const {
  return seed_ ? internal::Random({*seed_, name_hash}).Next() : 0;
}

std::optional<uint32_t> ShardAssignment::ShardOf(FileKey key, uint64_t name_hash) const {
  if (seed_) return static_cast<uint32_t>(static_cast<__uint128_t>(Draw(name_hash)) * shard_count_ >> 64);
  constexpr uint64_t kOrderedSamplesPerBucket = 8192;
  if (ordered_shards_.empty()) return static_cast<uint32_t>(key.ordinal / kOrderedSamplesPerBucket);
  const auto found = std::lower_bound(ordered_shards_.begin(), ordered_shards_.end(), std::pair(key, uint32_t{0}));
  return found != ordered_shards_.end() && found->first == key ? std::optional(found->second) : std::nullopt;
}

std::vector<std::vector<uint32_t>> ShardAssignment::Distribute(const Listing& listing) const {
  std::vector<std::pair<uint64_t, uint32_t>> order;
  order.reserve(listing.images.size());
  for (const ListedImage& image : listing.images) order.emplace_back(Draw(image.name_hash), order.size());
  std::sort(order.begin(), order.end());
  std::vector<std::vector<uint32_t>> shards(shard_count_);
  for (const auto& drawn : order) {
    const ListedImage& image = listing.images[drawn.second];
    if (!image.is_passed_over) shards[ShardOf(image.key, image.name_hash).value_or(0)].push_back(drawn.second);
  }
  return shards;
}

}  // namespace seekless::converter
