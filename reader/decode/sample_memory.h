// The memory that decoding takes, and its bound.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "image/codecs/tiles.h"
#include "image/pipeline.h"
#include "image/transform/masks.h"
#include "system/byte_budget.h"

namespace seekless::reader {

// The memory of one decoding thread, which lasts from epoch to epoch. It shares no cache line with another's.
struct alignas(64) DecodeScratch {
  image::Pipeline::Workspace workspace;
  std::vector<uint8_t> record;
  image::FetchBytes fetch;  // where `record` is not all there yet
  std::vector<uint8_t> file;
  std::vector<uint8_t> second_file;
  image::MaskMover masks;
  std::vector<LabelledBox> boxes;
  uint64_t held_bytes = 0;  // the most that a sample has claimed since the buffers were last freed
};

// A std::bad_alloc, and so a MemoryError in Python, that says what was asked for.
class OutOfMemory : public std::bad_alloc {
 public:
  OutOfMemory(uint64_t bytes, const std::string& purpose, const std::string& remedy);

  const char* what() const noexcept override { return message_->c_str(); }

 private:
  std::shared_ptr<const std::string> message_;  // copying an exception must not allocate
};

// Counts what one sample takes of a thread's scratch. Beyond the thread's own allowance, that comes from a budget which
// the threads share. When the sample is done, this decides whether the thread keeps its scratch.
class SampleMemory {
 public:
  static constexpr uint64_t kOwnBytes = 64 << 20;

  // The time spent waiting for the budget is added to `waited`.
  SampleMemory(DecodeScratch& scratch, system::ByteBudget& budget, const std::atomic<bool>& stopping,
               std::chrono::nanoseconds& waited)
      : scratch_(scratch), share_(budget, 0), stopping_(stopping), waited_(waited) {}
  ~SampleMemory();

  uint64_t claimed_bytes() const { return claimed_bytes_; }

  // Call it before taking more. It may wait, and then throws Cancelled if the pool is stopping.
  void Claim(uint64_t bytes) {
    claimed_bytes_ += bytes;
    if (claimed_bytes_ > kOwnBytes) ClaimShared(bytes);
  }

 private:
  void ClaimShared(uint64_t last_claim_bytes);

  DecodeScratch& scratch_;
  system::ByteBudget::Share share_;
  const std::atomic<bool>& stopping_;
  std::chrono::nanoseconds& waited_;
  uint64_t claimed_bytes_ = 0;
};

}  // namespace seekless::reader
