#include "spec/box.h"

#include <gtest/gtest.h>

#include "spec/judge.h"
#include "support/random.h"

namespace harrow {
namespace {

bool meets(const Bound& bound, double value) {
  return judge(Clause{.bounds = {bound}}, {std::span(&value, 1), {}}).holds;
}

TEST(Box, HoldsExactlyTheFloatsThatMeetTheBounds) {
  Random random(1);
  for (int trial = 0; trial < 20'000; ++trial) {
    const double low = random.normal() * std::pow(10.0, random.uniform(-8, 8)) / 3;
    const Bound bound{.low = low, .high = low + std::abs(low) * std::pow(10.0, random.uniform(-10, 1))};
    const Box box = round_inward(std::span(&bound, 1));
    ASSERT_TRUE(meets(bound, box.lower[0]) && meets(bound, box.upper[0]));
    if (box.lower[0] < bound.low || box.upper[0] > bound.high) {
      ASSERT_EQ(box.lower[0], box.upper[0]);  // the interval holds no float
      continue;
    }
    ASSERT_FALSE(meets(bound, std::nextafter(box.lower[0], -INFINITY)));
    ASSERT_FALSE(meets(bound, std::nextafter(box.upper[0], INFINITY)));
  }
}

TEST(Box, APinToADecimalTakesTheNearestFloat) {
  const Bound pin{.low = 0.1, .high = 0.1};
  EXPECT_EQ(round_inward(std::span(&pin, 1)), (Box{{0.1F}, {0.1F}}));
  EXPECT_TRUE(meets(pin, 0.1F));
  EXPECT_FALSE(meets(pin, std::nextafter(0.1F, 0.0F)));
  const double rounded = 0.1F;
  EXPECT_FALSE(judge(Clause{.bounds = {pin}}, {std::span(&rounded, 1), {}, ElementType::kFloat64}).holds);
}

TEST(Box, NeitherAnEmptyNorAStrictIntervalHasANearestValue) {
  const Bound empty{.low = 0.1 + 1e-12, .high = 0.1};
  EXPECT_TRUE(round_inward(std::span(&empty, 1)).empty);
  EXPECT_FALSE(meets(empty, 0.1F));
  EXPECT_FALSE(meets({.strict = true, .low = std::nextafter(1.0, 2.0), .high = 1 + 1e-12}, 1));
}

}  // namespace
}  // namespace harrow
