// The second half of the shuffle: from a bucket, through memory, into its shard.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "converter/shuffle/spool.h"
#include "converter/source/listing.h"
#include "format/shard.h"

namespace seekless::converter {

// Here `ids` are places in the listing. In an append, the images have other ids in the pack.

// Sets the id, the label and the path.
void Identify(const ListedImage& image, format::Record& record);

// By shard, the buckets that no later shard needs.
std::map<uint32_t, std::vector<uint32_t>> SpentBuckets(const Listing& listing,
                                                       std::span<const std::vector<uint32_t>> shards,
                                                       const Spool& spool);

// The length of the records of these ids in a shard, with their fields' files as they are in the source.
uint64_t StoredBytes(const Listing& listing, std::span<const uint32_t> ids, const Spool& spool);

// Adds a record or a hole for each id, in order, and tells `written` the length of each record. A bucket that is larger
// than `memory_bytes` is read several times.
void Gather(const Listing& listing, std::span<const uint32_t> ids, Spool& spool, uint64_t memory_bytes,
            format::ShardWriter& shard, const std::function<void(uint64_t bytes)>& written);

}  // namespace seekless::converter
