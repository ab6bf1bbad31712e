#include "region/box.h"

#include <gtest/gtest.h>

#include "spec/judge.h"
#include "support/random.h"

namespace harrow {
namespace {

bool meets(const Bound& bound, double value) {
  return judge(Clause{.bounds = {bound}}, {std::span(&value, 1), {}}).holds;
}

Box box_around(const Bound& bound) {
  return box_of(Spec{1, 0, {.bounds = {bound}}});
}

TEST(Box, HoldsExactlyTheFloatsThatMeetTheBounds) {
  Random random(1);
  for (int trial = 0; trial < 20'000; ++trial) {
    const double low = random.normal() * std::pow(10.0, random.uniform(-8, 8)) / 3;
    const Bound bound{.low = low, .high = low + std::abs(low) * std::pow(10.0, random.uniform(-10, 1))};
    const Box box = box_around(bound);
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
  EXPECT_EQ(box_around(pin).lower[0], 0.1F);
  EXPECT_EQ(box_around(pin).upper[0], 0.1F);
  EXPECT_TRUE(meets(pin, 0.1F));
  EXPECT_FALSE(meets(pin, std::nextafter(0.1F, 0.0F)));
  const double rounded = 0.1F;
  EXPECT_FALSE(
      judge(Clause{.bounds = {pin}}, {std::span(&rounded, 1), {}, std::vector{ElementType::kFloat64}}).holds);
}

TEST(Box, AnyPositionMeetsTheBoundsInEveryType) {
  Random random(2);
  for (const ElementType type : element_types()) {
    for (int trial = 0; trial < 500; ++trial) {
      const double low = random.uniform() / 3.0;
      const Spec spec{
          1,
          0,
          {.bounds = {
               {.low = low, .high = low + (is_real(type) ? std::pow(10.0, random.uniform(-14, 2)) : 7.5)}}}};
      const float position = std::clamp(random.uniform(-0.2F, 1.2F), 0.0F, 1.0F);
      const std::vector<double> point =
          exact_point_in(box_of(spec), std::span(&position, 1), std::span(&type, 1));
      ASSERT_EQ(point[0], nearest_value(type, point[0]));
      ASSERT_TRUE(judge(spec.formula, {point, {}, std::span(&type, 1)}).holds)
          << to_string(type) << " " << low;
    }
  }
}

TEST(Box, NeitherAnEmptyNorAStrictIntervalHasANearestValue) {
  const Bound empty{.low = 0.1 + 1e-12, .high = 0.1};
  EXPECT_TRUE(box_around(empty).empty);
  EXPECT_FALSE(meets(empty, 0.1F));
  EXPECT_FALSE(meets({.strict = true, .low = std::nextafter(1.0, 2.0), .high = 1 + 1e-12}, 1));
}

}  // namespace
}  // namespace harrow
