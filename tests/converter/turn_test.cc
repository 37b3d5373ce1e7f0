#include "converter/workspace/turn.h"

#include <gtest/gtest.h>

#include <atomic>
#include <set>
#include <vector>

#include "format/bytes.h"
#include "tests/support/files.h"

namespace seekless::converter {
namespace {

using namespace std::chrono_literals;

TEST(Turn, IsHeldByOnePartAtATime) {
  const testing::TempDir dir;
  std::atomic<int> holders = 0;
  std::vector<std::jthread> parts;
  parts.reserve(4);
  for (uint32_t part = 0; part < 4; ++part) {
    parts.emplace_back([&, part] {
      for (int round = 0; round < 5; ++round) {
        const Turn turn(dir / "turn", part, 1h);
        EXPECT_EQ(++holders, 1);
        std::this_thread::sleep_for(1ms);
        --holders;
      }
    });
  }
}

TEST(Turn, ChangesForAsLongAsItIsHeld) {
  const testing::TempDir dir;
  const Turn turn(dir / "turn", 0, 10ms);
  std::set<std::vector<uint8_t>> contents;
  for (int look = 0; look < 60'000 && contents.size() < 20; ++look) {
    contents.insert(testing::ReadFile(dir / "turn"));
    std::this_thread::sleep_for(1ms);
  }
  EXPECT_EQ(contents.size(), 20U);
}

TEST(Turn, IsNotTakenWhileItChanges) {
  const testing::TempDir dir;
  // It stands for a holder that is never late, since this file differs at every read.
  std::filesystem::create_symlink("/proc/sys/kernel/random/uuid", dir / "turn");
  std::atomic<bool> released = false;
  const std::jthread waiter([&] {
    const Turn turn(dir / "turn", 1, 30ms);
    EXPECT_TRUE(released);
  });
  std::this_thread::sleep_for(300ms);
  released = true;
  std::filesystem::remove(dir / "turn");
}

TEST(Turn, IsTakenFromAKilledHolder) {
  for (const char* left_behind : {"", "part 1, beat 7\n", "part 10, beat 0\n"}) {
    const testing::TempDir dir;
    testing::WriteFile(dir / "turn", format::AsBytes(left_behind));
    { const Turn turn(dir / "turn", 1, 100ms); }
    EXPECT_FALSE(std::filesystem::exists(dir / "turn"));
  }
}

}  // namespace
}  // namespace seekless::converter
