#include "support/thread_pool.h"

#include <gtest/gtest.h>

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

}  // namespace
}  // namespace harrow
