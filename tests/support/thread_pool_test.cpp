#include "support/thread_pool.h"

#include <gtest/gtest.h>

#include <deque>

#include "support/task.h"
#include "testing/busy_helper.h"

namespace harrow {
namespace {

TEST(ThreadPool, RunsEveryIndexOnce) {
  ThreadPool pool(3);
  for (size_t count = 0; count < 200; ++count) {
    std::vector<int> runs(count, 0);
    pool.for_each(count, [&](size_t index, int /*thread*/) { ++runs[index]; });
    ASSERT_EQ(runs, std::vector<int>(count, 1));
  }
}

TEST(ThreadPool, PassesOnAnExceptionAndStaysUsable) {
  ThreadPool pool(2);
  EXPECT_THROW(pool.for_each(8, [](size_t, int) { throw std::range_error("x"); }), std::range_error);
  std::atomic<int> runs = 0;
  pool.for_each(8, [&](size_t, int) { ++runs; });
  EXPECT_EQ(runs, 8);
}

TEST(ThreadPool, RunsLoopsWhileAHelperIsBusy) {
  ThreadPool pool(2);
  const testing::BusyHelper busy(pool);
  int runs = 0;
  pool.for_each(8, [&](size_t, int thread) { runs += thread == 0 ? 1 : 0; });
  EXPECT_EQ(runs, 8);
}

TEST(Task, RunsOnceAmongLoopsOnAnyNumberOfThreads) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    std::atomic<int> runs = 0;
    std::deque<Task<int>> tasks;
    for (int i = 0; i < 500; ++i) {
      tasks.emplace_back(pool, [&runs, i] { return ++runs > 0 ? i : -1; });
      pool.for_each(i % 4, [&](size_t, int) { runs += 1000; });
    }
    for (int i = 499; i >= 0; --i) ASSERT_EQ(tasks[i].get(), i);
    EXPECT_EQ(runs, 500 + 750 * 1000);
  }
}

TEST(Task, PassesOnAnException) {
  ThreadPool pool(2);
  Task<int> task(pool, []() -> int { throw std::range_error("x"); });
  EXPECT_THROW(task.get(), std::range_error);
}

TEST(Task, IsDoneByWhoeverWaitsForItAndElseLeftUndone) {
  ThreadPool pool(2);
  int runs = 0;
  {
    const testing::BusyHelper busy(pool);
    const Task<int> dropped(pool, [&] { return ++runs; });
    Task<int> wanted(pool, [&] { return ++runs; });
    EXPECT_TRUE(wanted.is_pending());
    EXPECT_EQ(wanted.get(), 1);
    EXPECT_TRUE(dropped.is_pending());
    // `dropped` ends first, while the helper is still busy.
  }
  const testing::BusyHelper past_both(pool);
  EXPECT_EQ(runs, 1);
}

}  // namespace
}  // namespace harrow
