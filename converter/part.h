#pragma once

#include <cstdint>

namespace seekless::converter {

// The share of a pack's shards that one converter writes.
struct Part {
  uint32_t number = 0;  // from 0
  uint32_t count = 1;

  bool Owns(uint32_t shard) const { return shard % count == number; }
};

}  // namespace seekless::converter
