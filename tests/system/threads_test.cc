// tests/python/test_cores.py checks the cores, with real OpenMP runtimes.
#include "system/threads.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "seekless/error.h"
#include "system/byte_budget.h"

namespace seekless::system {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

// While it lives, new threads ask for a stack that no machine can map.
class RefusedThreads {
 public:
  RefusedThreads() {
    pthread_getattr_default_np(&usual_);
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, size_t{1} << 60);
    pthread_setattr_default_np(&huge);
    pthread_attr_destroy(&huge);
  }
  ~RefusedThreads() {
    pthread_setattr_default_np(&usual_);
    pthread_attr_destroy(&usual_);
  }

 private:
  pthread_attr_t usual_;
};

TEST(ThreadsTest, ATaskHasItsNameAndHandsOverItsResultOrException) {
  auto name = StartTask({.name = "seekless-test"}, [] {
    std::array<char, 16> text{};
    pthread_getname_np(pthread_self(), text.data(), text.size());
    return std::string(text.data());
  });
  EXPECT_EQ(name.get(), "seekless-test");
  EXPECT_THROW(StartTask({}, [] { throw UsageError("no"); }).get(), UsageError);
}

TEST(ThreadsTest, ARefusalNamesTheCountAndTheSetting) {
  const RefusedThreads refused;
  const Workers workers{.count = 300, .setting = "--threads"};
  const auto names_both = ThrowsMessage<IoError>(AllOf(HasSubstr("300 threads"), HasSubstr("Lower --threads")));
  EXPECT_THAT([&] { StartThread(workers, [] {}).join(); }, names_both);
  EXPECT_THAT([&] { StartTask(workers, [] {}).get(); }, names_both);
  EXPECT_THAT([] { StartThread({}, [] {}).join(); }, ThrowsMessage<IoError>(Not(HasSubstr("Lower"))));
}

TEST(ByteBudgetTest, JobsFitTogetherOrRunAlone) {
  ByteBudget budget(100);
  std::atomic<uint64_t> held = 0;
  std::vector<std::future<void>> jobs;
  for (const uint64_t bytes : {30, 40, 50, 60, 100, 250}) {
    jobs.push_back(StartTask({}, [&, bytes] {
      for (int round = 0; round < 50; ++round) {
        const ByteBudget::Share share(budget, bytes);
        EXPECT_LE(held += bytes, std::max<uint64_t>(100, bytes));
        std::this_thread::sleep_for(std::chrono::microseconds(20));
        held -= bytes;
      }
    }));
  }
}

TEST(ByteBudgetTest, JobsThatGrowExceedItByOneJobAtMost) {
  ByteBudget budget(100);
  std::atomic<uint64_t> held = 0;
  std::array<std::future<void>, 6> jobs;
  for (std::future<void>& job : jobs) {
    job = StartTask({}, [&] {
      for (int round = 0; round < 50; ++round) {
        ByteBudget::Share share(budget, 0);
        for (int step = 0; step < 3; ++step) {
          share.Grow(25);
          EXPECT_LE(held += 25, 100U + 75);
          std::this_thread::sleep_for(std::chrono::microseconds(20));
        }
        held -= 75;
      }
    });
  }
}

TEST(ByteBudgetTest, WhatFitsDoesNotWait) {
  ByteBudget budget(100);
  {
    const ByteBudget::Share first(budget, 60);
    const ByteBudget::Share second(budget, 40);
  }
  const ByteBudget::Share too_large(budget, 250);
  auto empty = StartTask({}, [&] { const ByteBudget::Share none(budget, 0); });
  EXPECT_EQ(empty.wait_for(std::chrono::seconds(60)), std::future_status::ready);
}

}  // namespace
}  // namespace seekless::system
