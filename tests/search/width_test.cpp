#include "search/width.h"

#include <gtest/gtest.h>

#include "search/account.h"
#include "support/random.h"

namespace harrow {
namespace {

constexpr Pace kWide{.lanes = 1024, .steps = 8, .tile_lanes = 16};

TEST(Width, LeavesABudgetOfEvaluationsItsDepthAndEachRowALane) {
  const Plan plan{.budget = {.evaluations = 1 << 18, .counts_work = true}};
  EXPECT_EQ(lanes_for_budget({}, kWide, {}), 1024);
  EXPECT_EQ(lanes_for_budget(plan, kWide, {}), 256);
  EXPECT_EQ(lanes_for_budget(plan, kWide, {.share = 0.25}), 64);
  EXPECT_EQ(lanes_for_budget(plan, kWide, {.rows = 512, .share = 0.25}), 512);
  EXPECT_EQ(first_lanes(plan, kWide, 0.125), 128);
  EXPECT_EQ(first_lanes({}, kWide, 0.125), 1024);
}

TEST(Width, AnyBudgetLastsForSeveralChunks) {
  Random random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const auto evaluations = static_cast<std::int64_t>(random.log_uniform(1, 1e9F));
    const Stake stake{random.log_uniform(0.01F, 1e4F), random.log_uniform(1e-3F, 1)};
    const int lanes = lanes_for_budget({.budget = {.evaluations = evaluations}}, kWide, stake);
    ASSERT_TRUE(lanes >= 1 && lanes <= kWide.lanes);
    ASSERT_TRUE(lanes == 1 || lanes * kWide.steps * Account::kLeastChunks <= evaluations * stake.share);
  }
}

}  // namespace
}  // namespace harrow
