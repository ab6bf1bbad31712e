// The rule, by hand. steppers_test.cpp and kernel_test.cpp hold the steppers to each other.

#include "stepper/step_rule.h"

#include <gtest/gtest.h>

#include <array>

#include "spec/box.h"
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

class OneInput : public ::testing::Test {
 protected:
  const OneLane tag{};
  std::array<float, LaneArrays::kCount> memory{};
  const LaneArrays input = LaneArrays::at(memory.data(), 1);
};

TEST_F(OneInput, StepsAlongTheSignOfItsMomentumAsFarAsItsBounds) {
  *input.position = 0.5F;
  *input.stride = 0.25F;
  EXPECT_EQ(take_step(tag, input, 0, 1.0F), 0.5F);
  *input.momentum = -1e-20F;
  EXPECT_EQ(take_step(tag, input, 0, 0.5F), 0.375F);
  EXPECT_EQ(take_step(tag, input, 0, 2.0F), 0);
  *input.momentum = 7;
  EXPECT_EQ(take_step(tag, input, 0, 9.0F), 1);
}

TEST_F(OneInput, HasNoGradientWhileItIsPinned) {
  EXPECT_EQ(unless_pinned(tag, input, 0, NAN), 0);
  *input.upper = 1;
  EXPECT_EQ(unless_pinned(tag, input, 0, 3.0F), 3);
}

TEST_F(OneInput, AddsItsScaledGradientToWhatPersists) {
  *input.momentum = 2;
  EXPECT_TRUE(add_gradient(tag, input, 0, -6.0F, scale_for(tag, 4, 8.0F), 0.5F));
  EXPECT_EQ(*input.momentum, -2);
  for (const float unusable : {0.0F, INFINITY, NAN})
    EXPECT_FALSE(add_gradient(tag, input, 0, unusable, scale_for(tag, 1, unusable), 0.5F));
  EXPECT_EQ(*input.momentum, -0.25F);
}

TEST_F(OneInput, AdaptsItsStrideWithinTheLimits) {
  const auto after = [&](float stride, bool turned) {
    *input.stride = stride;
    adapt_stride(tag, input, 0, turned, 1.5F, 0.5F);
    return *input.stride;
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
