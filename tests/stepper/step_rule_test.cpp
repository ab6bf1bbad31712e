// The rule, by hand. steppers_test.cpp and kernel_test.cpp hold the steppers to each other.

#include "stepper/step_rule.h"

#include <gtest/gtest.h>

#include "region/box.h"
#include "stepper/kernel/one_lane.h"
#include "support/random.h"

namespace harrow::kernel {
namespace {

TEST(StepSchedule, FallsAlongHalfACosineOrStays) {
  const StepSchedule falling{.size = 2, .decay_steps = 8};
  EXPECT_EQ(falling.size_at(1), 2);
  EXPECT_NEAR(falling.size_at(5), 1, 1e-6);
  EXPECT_EQ(falling.size_at(99), 2 * StepSchedule::kLeastShare);
  EXPECT_EQ(StepSchedule{2}.size_at(99), 2);
}

constexpr OneLane kOne;

TEST(StepRule, StepsAlongTheSignOfTheMomentumAsFarAsTheBounds) {
  EXPECT_EQ(next_position(kOne, 0.5F, 0.0F, 0.25F), 0.5F);
  EXPECT_EQ(next_position(kOne, 0.5F, -1e-20F, 0.125F), 0.375F);
  EXPECT_EQ(next_position(kOne, 0.375F, -1.0F, 0.5F), 0);
  EXPECT_EQ(next_position(kOne, 0.0F, 7.0F, 2.0F), 1);
}

TEST(StepRule, AddsTheScaledGradientToWhatPersists) {
  EXPECT_EQ(next_momentum(kOne, 2.0F, 0.5F, -6.0F, scale_for(kOne, 4, 8.0F)), -2);
  for (const float unusable : {0.0F, INFINITY, NAN})
    EXPECT_EQ(next_momentum(kOne, 2.0F, 0.5F, unusable, scale_for(kOne, 1, unusable)), 1);
}

TEST(StepRule, AdaptsTheStrideWithinTheLimits) {
  const auto after = [](float stride, bool turned) {
    return next_stride(kOne, stride, 1.0F, turned ? -1.0F : 1.0F, 1.5F, 0.5F);
  };
  EXPECT_EQ(after(0.25F, false), 0.375F);
  EXPECT_EQ(after(0.25F, true), 0.125F);
  EXPECT_EQ(after(0.375F, false), StepRule::kLongestStride);
  EXPECT_EQ(after(1.5e-8F, true), StepRule::kShortestStride);
  EXPECT_EQ(after(1, false), 1);
}

TEST(PointBetween, IsThePointThatTheHostReplays) {
  Random random(1);
  for (int i = 0; i < 1000; ++i) {
    const float position = clamp_position(random.uniform(-0.1F, 1.1F));
    const float lower = random.normal();
    const float upper = lower + random.uniform();
    ASSERT_EQ(point_between(position, lower, upper), point_at(position, lower, upper));
  }
}

}  // namespace
}  // namespace harrow::kernel
