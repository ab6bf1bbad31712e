#include "region/ball.h"

#include <gtest/gtest.h>

#include "region/box.h"
#include "support/random.h"

namespace harrow {
namespace {

constexpr std::array kNorms = {Norm::kLinf, Norm::kL2, Norm::kL1, Norm::kL0};

TEST(Ball, MeasuresInEachNorm) {
  const std::vector<double> point = {4, 1, -1};
  const std::array expected = {4.0, 5.0, 7.0, 2.0};
  for (size_t i = 0; i < kNorms.size(); ++i) {
    const Ball ball{kNorms.at(i), expected.at(i), {1, 1, 1}, {1, 9, 2}};
    EXPECT_EQ(ball.distance_to(point), expected.at(i));
    EXPECT_TRUE(ball.holds(point));
    EXPECT_FALSE(ball.holds(std::vector<double>{4, 1 + 1e-7, -1 - 1e-7}));
    EXPECT_FALSE(ball.holds(std::vector<double>{1, NAN, 1}));
  }
}

TEST(Ball, AnyPositionGivesAPointOfTheModelsTypeInBothBallAndBox) {
  constexpr size_t kInputs = 12;
  Random random(1);
  for (int trial = 0; trial < 4000; ++trial) {
    const ElementType type =
        std::array{ElementType::kFloat32, ElementType::kFloat16, ElementType::kInt32}.at(trial % 3);
    const double scale = type == ElementType::kInt32 ? 50 : random.log_uniform(1e-2F, 1e3F);
    Ball ball{kNorms.at(1 + random.below(3)), scale * random.log_uniform(0.01F, 3)};
    if (ball.norm == Norm::kL0) ball.radius = static_cast<double>(1 + random.below(5));
    Spec spec{kInputs, 0};
    std::vector<float> position;
    for (size_t i = 0; i < kInputs; ++i) {
      const double centre = ball.centre.emplace_back(nearest_value(type, 3 * scale * random.normal()));
      ball.weights.push_back(random.uniform(0.2F, 3));
      spec.formula.bounds.push_back({.input = static_cast<std::uint32_t>(i),
                                     .low = centre - scale * random.uniform(),
                                     .high = centre + scale * random.uniform()});
      position.push_back(random.uniform());
    }
    Box box = box_of(spec);
    box.ball = std::make_shared<const Ball>(ball);
    const std::vector<double> point = exact_point_in(box, position, std::vector(kInputs, type));
    ASSERT_TRUE(ball.holds(point));
    for (const Bound& bound : spec.formula.bounds) {
      const double value = point[bound.input];
      ASSERT_TRUE(value == nearest_value(type, value) && bound.low <= value && value <= bound.high);
    }
    if (type == ElementType::kFloat32) {  // it is drawn in no farther than it must be
      const std::vector<float> free = point_in(box, position);
      const double distance = ball.distance_to(std::vector<double>(free.begin(), free.end()));
      ASSERT_GE(ball.distance_to(point), 0.999 * std::min(distance, ball.radius));
    }
  }
}

}  // namespace
}  // namespace harrow
