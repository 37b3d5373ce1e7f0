#include "reader/io/ring.h"

#include <gtest/gtest.h>

#include <map>

#include "seekless/internal/random.h"

namespace seekless::reader {
namespace {

TEST(Ring, NeverHandsOutMemoryTwiceAndGetsAllOfItBack) {
  constexpr size_t kBytes = 1000;
  Ring ring(kBytes);
  const uint8_t* base = ring.Allocate(kBytes);
  EXPECT_EQ(ring.Allocate(1), nullptr);
  ring.Free(base);

  internal::Random random({1});
  std::map<const uint8_t*, size_t> live;
  int granted = 0;
  for (int i = 0; i < 5000; ++i) {
    const size_t bytes = 1 + random.Below(200);
    if (const uint8_t* block = ring.Allocate(bytes)) {
      ASSERT_TRUE(block >= base && block + bytes <= base + kBytes);
      for (const auto& [other, size] : live) ASSERT_TRUE(block + bytes <= other || other + size <= block);
      live[block] = bytes;
      ++granted;
    } else {
      const auto victim = std::next(live.begin(), static_cast<ptrdiff_t>(random.Below(live.size())));
      ring.Free(victim->first);
      live.erase(victim);
    }
  }
  EXPECT_GT(granted, 2000);
  for (const auto& block : live) ring.Free(block.first);
  EXPECT_EQ(ring.Allocate(kBytes), base);
}

}  // namespace
}  // namespace seekless::reader
