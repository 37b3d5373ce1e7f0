// The second half of the shuffle: from a bucket, through memory, into its shard.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "converter/shuffle/spool.h"
#include "converter/source/listing.h"
#include "format/shard.h"

namespace seekless::converter {

// The length of the records of these ids in a shard, with their fields' files as they are in the source.
uint64_t StoredBytes(const Listing& listing, std::span<const uint32_t> ids, const Spool& spool);

// Adds a record or a hole for each id, in order, and tells `written` the length of each record. A bucket that is larger
// than `memory_bytes` is read several times.
void Gather(const Listing& listing, std::span<const uint32_t> ids, Spool& spool, uint64_t memory_bytes,
            format::ShardWriter& shard, const std::function<void(uint64_t bytes)>& written);

}  // namespace seekless::converter
