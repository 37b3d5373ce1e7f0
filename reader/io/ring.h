#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>

#include "system/aligned_buffer.h"
#include "system/invariant.h"

namespace seekless::reader {

// Memory that is freed in roughly the order in which it was taken. It never fragments. Not thread-safe.
class Ring {
 public:
  explicit Ring(size_t bytes) : memory_(bytes) {}

  // Returns null where there is no room. Multiples of the page size keep every block aligned.
  uint8_t* Allocate(size_t bytes) {
    const size_t oldest = blocks_.empty() ? 0 : blocks_.front().begin;
    size_t begin = blocks_.empty() ? 0 : blocks_.back().end;
    const bool wrapped = !blocks_.empty() && begin <= oldest;
    if (begin + bytes > (wrapped ? oldest : memory_.size())) {
      if (wrapped || bytes > oldest) return nullptr;
      begin = 0;
    }
    blocks_.push_back({begin, begin + bytes});
    return memory_.data() + begin;
  }

  // The room returns once every older block is free too.
  void Free(const uint8_t* data) {
    const auto is_it = [&](const Block& block) { return memory_.data() + block.begin == data; };
    const auto block = std::ranges::find_if(blocks_, is_it);
    SEEKLESS_ASSERT(block != blocks_.end() && !block->free);
    block->free = true;
    while (!blocks_.empty() && blocks_.front().free) blocks_.pop_front();
  }

 private:
  struct Block {
    size_t begin;
    size_t end;
    bool free = false;
  };

  system::AlignedBuffer memory_;
  std::deque<Block> blocks_;
};

}  // namespace seekless::reader
