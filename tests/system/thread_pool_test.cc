#include "system/thread_pool.h"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <latch>
#include <vector>

#include "seekless/error.h"

namespace seekless::system {
namespace {

using namespace std::chrono_literals;

TEST(ThreadPoolTest, EveryTaskRunsOnceAndOneThreadRunsThemInOrder) {
  std::vector<size_t> order;
  ThreadPool pool({});
  pool.GrowTo(1);
  pool.Submit(3, [&](size_t index, int) { order.push_back(index); });
  pool.Submit(2, [&](size_t index, int) { order.push_back(10 + index); });
  pool.CollectOldest();
  pool.CollectOldest();
  EXPECT_EQ(order, (std::vector<size_t>{0, 1, 2, 10, 11}));
}

TEST(ThreadPoolTest, OneJobReachesEveryThreadAndEachKeepsItsNumber) {
  constexpr int kThreads = 5;
  std::array<std::array<std::thread::id, kThreads>, 2> ids;
  ThreadPool pool({});
  pool.GrowTo(2);
  for (auto& round : ids) {
    pool.GrowTo(kThreads);
    std::latch all_running(kThreads);
    pool.Submit(kThreads, [&](size_t, int thread) {
      round.at(thread) = std::this_thread::get_id();
      all_running.arrive_and_wait();
    });
    pool.CollectOldest();
  }
  EXPECT_EQ(ids[0], ids[1]);
  for (const std::thread::id id : ids[0]) EXPECT_NE(id, std::thread::id());
}

TEST(ThreadPoolTest, ALaterJobThatEndsFirstDoesNotCountAsTheOldest) {
  std::latch may_end(1);
  std::latch second_ran(1);
  ThreadPool pool({});
  pool.GrowTo(2);
  pool.Submit(1, [&](size_t, int) { may_end.wait(); });
  pool.Submit(1, [&](size_t, int) { second_ran.count_down(); });
  second_ran.wait();
  EXPECT_FALSE(pool.OldestIsDone());
  EXPECT_FALSE(pool.OldestIsDone(20ms));
  may_end.count_down();
  EXPECT_TRUE(pool.OldestIsDone(60s));
}

TEST(ThreadPoolTest, AJobThatThrewKeepsThrowingItsFirstException) {
  ThreadPool pool({});
  pool.GrowTo(1);
  pool.Submit(3, [](size_t index, int) {
    if (index == 0) throw UsageError("first");
    if (index == 1) throw CorruptDataError("second");
  });
  EXPECT_THROW(pool.CollectOldest(), UsageError);
  EXPECT_THROW(pool.CollectOldest(), UsageError);
}

TEST(ThreadPoolTest, ItsEndWaitsForTasksThatHaveBegunAndDropsTheRest) {
  constexpr int kTasks = 2000;
  std::atomic<int> begun = 0;
  std::atomic<int> ended = 0;
  {
    ThreadPool pool({});
    pool.GrowTo(2);
    pool.Submit(kTasks, [&](size_t, int) {
      ++begun;
      std::this_thread::sleep_for(20ms);
      ++ended;
    });
    while (begun == 0) std::this_thread::yield();
  }
  EXPECT_EQ(ended, begun);
  EXPECT_LT(begun, kTasks);
}

}  // namespace
}  // namespace seekless::system
