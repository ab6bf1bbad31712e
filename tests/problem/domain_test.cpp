#include "problem/domain.h"

#include <gmock/gmock.h>

#include "problem/image_domain.h"
#include "spec/vnnlib.h"
#include "testing/model_maker.h"

namespace harrow::testing {
namespace {

using ::testing::HasSubstr;

Domain interval(double low, double high, const RegionRule& rule) {
  return {std::make_shared<const Query>(parse_vnnlib(box_spec(1, 1, low, high, "(>= Y_0 0)"), "p"), "p"),
          identity_model({1, 1}), rule};
}

TEST(Grid, IsMultiplesOfALevelOrIntegersOrAsStated) {
  const auto ends = [](const Domain& domain) {
    return std::pair(domain.hull()->lower[0], domain.hull()->upper[0]);
  };
  EXPECT_EQ(ends(interval(0.1, 0.5, {.on_grid = true})), std::pair(26 / 255.0F, 127 / 255.0F));
  EXPECT_EQ(ends(interval(-3, 7.5, {.on_grid = true})), std::pair(0.0F, 7.0F));
  EXPECT_EQ(ends(interval(-3, 3, {.mean = {0.5}, .deviation = {0.25}, .on_grid = true})),
            std::pair(-2.0F, 2.0F));
}

TEST(Grid, ABoxBetweenTwoLevelsIsVacant) {
  EXPECT_THAT(interval(2.1, 2.9, {.on_grid = true}).vacancy(),
              HasSubstr("no point of the 8-bit grid, which misses input 0 from 2.1"));
  EXPECT_EQ(interval(2.1, 3, {.on_grid = true}).vacancy(), "");
}

TEST(Domain, IsNotMovedByTransformsThatAllowNothing) {
  std::vector<double> image;
  const auto moves = [&](const char* limits) {
    return around_an_image(true, {.transforms = TransformLimits::parse(limits), .has_own_transforms = true},
                           image)
        ->moves_box();
  };
  EXPECT_TRUE(moves("rotation=5"));
  EXPECT_FALSE(moves("rotation=0"));
}

TEST(Domain, FindsTheOriginalOfABoxThatWasCutOff) {
  std::vector<double> image;
  const std::vector<double> inferred = around_an_image(false, {}, image)->original();
  EXPECT_THAT(inferred, ::testing::Pointwise(::testing::DoubleNear(1e-6), image));
}

}  // namespace
}  // namespace harrow::testing
