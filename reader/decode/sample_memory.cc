#include "reader/decode/sample_memory.h"

#include <fmt/core.h>

#include <algorithm>

#include "reader/io/read_ahead.h"

namespace seekless::reader {

OutOfMemory::OutOfMemory(uint64_t bytes, const std::string& purpose, const std::string& remedy)
    : message_(std::make_shared<std::string>(
          fmt::format("out of memory: asked for {} MiB {}. {}", (bytes + (1 << 20) - 1) >> 20, purpose, remedy))) {}

// Buffers only grow, so without the limit on waste, every thread would in time hold its whole allowance.
SampleMemory::~SampleMemory() {
  constexpr uint64_t kAlwaysKeptBytes = 12'000'000;  // what a usual JPEG of 8 megapixels takes
  constexpr uint64_t kMostWaste = 8;
  scratch_.held_bytes = std::max(scratch_.held_bytes, claimed_bytes_);
  if (scratch_.held_bytes <= std::clamp(kMostWaste * claimed_bytes_, kAlwaysKeptBytes, kOwnBytes)) return;
  scratch_.held_bytes = 0;
  scratch_.workspace.FreeMemory();
  scratch_.record = std::vector<uint8_t>();
  scratch_.file = std::vector<uint8_t>();
  scratch_.second_file = std::vector<uint8_t>();
  scratch_.masks = image::MaskMover();
}

void SampleMemory::ClaimShared(uint64_t last_claim_bytes) {
  const auto start = std::chrono::steady_clock::now();
  share_.Grow(std::min(last_claim_bytes, claimed_bytes_ - kOwnBytes));
  waited_ += std::chrono::steady_clock::now() - start;
  if (stopping_) throw Cancelled{};
}

}  // namespace seekless::reader
