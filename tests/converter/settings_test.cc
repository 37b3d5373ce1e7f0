#include "converter/settings.h"

#include <gtest/gtest.h>

namespace seekless::converter {
namespace {

TEST(Settings, MemoryAndThreadsFollowWhatTheMachineHasSpare) {
  constexpr uint64_t kMiB = 1 << 20;
  ConvertOptions options{.sources = {"source"}, .pack = "pack"};
  EXPECT_EQ(CheckOptions(options, 64'000 * kMiB).memory_bytes, 4096 * kMiB);
  EXPECT_EQ(CheckOptions(options, 0).memory_bytes, 4096 * kMiB);
  EXPECT_EQ(CheckOptions(options, 1024 * kMiB).memory_bytes, 512 * kMiB);
  EXPECT_EQ(CheckOptions(options, 100 * kMiB).threads, 1);
  options.memory_bytes = 300 * kMiB;
  EXPECT_EQ(CheckOptions(options, 1024 * kMiB).memory_bytes, 300 * kMiB);
}

}  // namespace
}  // namespace seekless::converter
