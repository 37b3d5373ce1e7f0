// The second half of the shuffle for a pack with fields, where each image meets its values.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "converter/fields/value_source.h"
#include "converter/shuffle/spool.h"
#include "converter/source/listing.h"
#include "format/shard.h"

namespace seekless::converter {

struct FieldGathering {
  const Listing& listing;
  const ValueSources& values;
  const format::Description& description;
  int threads = 1;
  uint64_t thread_bytes = 0;  // a sample that takes more to prepare waits until it has room
  uint64_t memory_bytes = 0;  // for what is read from the bucket at once
};

// As Gather, but it tells `written` each sample's StoredBytes. Returns how many samples have a field that is assumed
// to be upright.
uint64_t GatherWithFields(const FieldGathering& gathering, std::span<const uint32_t> ids, Spool& spool,
                          format::ShardWriter& shard, const std::function<void(uint64_t bytes)>& written);

}  // namespace seekless::converter
