// Where each image goes in the pack.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "converter/source/listing.h"

namespace seekless::converter {

class ShardAssignment {
 public:
  // Each image draws a number from the seed and its name, and the pack is sorted by these draws. That is a uniform
  // shuffle in which a file's shard is known as soon as the file is seen.
  static ShardAssignment Shuffled(uint32_t shard_count, uint64_t seed);
  // By id, in shards of about equal size.
  static ShardAssignment InOrder(uint32_t shard_count, const Listing& listing);
  // For samples of unknown size, whose shards cannot be told yet. Its "shards" are only buckets, each of which holds
  // one stretch of the order that the two above will give.
  static ShardAssignment OfBuckets(const format::Packing& packing);

  uint32_t shard_count() const { return shard_count_; }
  // Nothing for a file that is known not to be in the listing.
  std::optional<uint32_t> ShardOf(FileKey key, uint64_t name_hash) const;
  // The listing's images in each shard, in their stored order.
  std::vector<std::vector<uint32_t>> Distribute(const Listing& listing) const;
  uint64_t Draw(uint64_t name_hash) const;

 private:
  uint32_t shard_count_ = 1;
  std::optional<uint64_t> seed_;
  std::vector<std::pair<FileKey, uint32_t>> ordered_shards_;  // by key, where there is no seed but a listing
};

}  // namespace seekless::converter
