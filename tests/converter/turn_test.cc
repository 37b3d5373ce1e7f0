#include "converter/workspace/turn.h"

#include <gtest/gtest.h>

#include <atomic>
#include <optional>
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

TEST(Turn, IsNotTakenFromASlowHolder) {
  const testing::TempDir dir;
  std::optional<Turn> slow(std::in_place, dir / "turn", 0, 1s);
  std::atomic<bool> released = false;
  const std::jthread waiter([&] {
    const Turn turn(dir / "turn", 1, 2s);
    EXPECT_TRUE(released);
  });
  std::this_thread::sleep_for(3s);
  released = true;
  slow.reset();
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
