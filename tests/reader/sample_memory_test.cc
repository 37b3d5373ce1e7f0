#include "reader/decode/sample_memory.h"

#include <gtest/gtest.h>

#include <future>
#include <optional>

#include "reader/io/read_ahead.h"

namespace seekless::reader {
namespace {

using namespace std::chrono_literals;

class SampleMemoryTest : public ::testing::Test {
 protected:
  static constexpr uint64_t kOwn = SampleMemory::kOwnBytes;

  // On a thread of its own.
  std::future<void> Decode(uint64_t bytes) {
    return std::async(std::launch::async, [this, bytes] {
      DecodeScratch scratch;
      std::chrono::nanoseconds waited{};
      SampleMemory(scratch, budget_, stopping_, waited).Claim(bytes);
    });
  }

  system::ByteBudget budget_{1000};
  std::atomic<bool> stopping_ = false;
  DecodeScratch scratch_;
  std::chrono::nanoseconds waited_{};
};

TEST_F(SampleMemoryTest, OnlyWhatExceedsAThreadsAllowanceWaitsForTheBudget) {
  std::optional<SampleMemory> first(std::in_place, scratch_, budget_, stopping_, waited_);
  first->Claim(kOwn - 1);
  first->Claim(601);
  EXPECT_EQ(Decode(kOwn + 400).wait_for(60s), std::future_status::ready);
  std::future<void> too_large = Decode(kOwn + 401);
  EXPECT_EQ(too_large.wait_for(50ms), std::future_status::timeout);
  EXPECT_EQ(Decode(kOwn).wait_for(60s), std::future_status::ready);
  stopping_ = true;
  first.reset();
  EXPECT_THROW(too_large.get(), Cancelled);
}

TEST_F(SampleMemoryTest, ScratchIsKeptWithinTheAllowanceAndFreedBeyondIt) {
  scratch_.file.resize(10);
  SampleMemory(scratch_, budget_, stopping_, waited_).Claim(kOwn);
  EXPECT_EQ(scratch_.file.size(), 10U);
  SampleMemory(scratch_, budget_, stopping_, waited_).Claim(kOwn + 1);
  EXPECT_EQ(scratch_.file.capacity(), 0U);
}

}  // namespace
}  // namespace seekless::reader
