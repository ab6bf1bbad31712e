#include "region/transform.h"

#include <gmock/gmock.h>

#include <cmath>

#include "support/random.h"
#include "testing/scratch.h"

namespace harrow {
namespace {

using Values = std::vector<double>;

auto is_near(const Values& expected) {
  return ::testing::Pointwise(::testing::DoubleNear(1e-6), expected);
}

Values after(Transform::Parameter parameter, float amount,
             const Values& image = {0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8}) {
  Transform transform;
  transform.amounts[parameter] = amount;
  return transformed(image, {1, 3, 3}, transform);
}

TEST(Transform, EachParameterDoesWhatItsNameSays) {
  EXPECT_THAT(after(Transform::kBrightness, 0.3F), is_near({0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1}));
  EXPECT_THAT(after(Transform::kContrast, -0.5F), is_near({0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6}));
  EXPECT_THAT(after(Transform::kAcross, 1 / 3.0F), is_near({0, 0, 0.1, 0.3, 0.3, 0.4, 0.6, 0.6, 0.7}));
  EXPECT_THAT(after(Transform::kDown, 1 / 6.0F), is_near({0, 0.1, 0.2, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65}));
  EXPECT_THAT(after(Transform::kScale, 1), is_near({0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6}));
  EXPECT_THAT(after(Transform::kShear, 1), is_near({0.1, 0.2, 0.2, 0.3, 0.4, 0.5, 0.6, 0.6, 0.7}));
  EXPECT_THAT(after(Transform::kRotation, 90), is_near({0.6, 0.3, 0, 0.7, 0.4, 0.1, 0.8, 0.5, 0.2}));
  const Values blurred = after(Transform::kBlur, 1, {0, 0, 0, 0, 1, 0, 0, 0, 0});
  EXPECT_NEAR(blurred[4], 0.39905 * 0.39905, 1e-5);
  EXPECT_NEAR(blurred[1], blurred[4] * std::exp(-0.5), 1e-9);
}

TEST(Transform, DoesNotDependOnWhereTheChannelsAre) {
  Random random(1);
  const Frame first{3, 5, 7, false};
  const Frame last{3, 5, 7, true};
  const auto turned = [&](const Values& image) {
    Values result(image.size());
    for (size_t i = 0; i < image.size(); ++i) result[last.index(first.channel_of(i), 0, i % 35)] = image[i];
    return result;
  };
  for (int trial = 0; trial < 20; ++trial) {
    Values image(105);
    std::ranges::generate(image, [&] { return random.uniform(); });
    Transform transform;
    std::ranges::generate(transform.amounts, [&] { return random.uniform(0, 0.6F); });
    EXPECT_THAT(transformed(turned(image), last, transform),
                is_near(turned(transformed(image, first, transform))));
  }
}

TEST(TransformLimits, AreReadByName) {
  EXPECT_THAT(TransformLimits::parse(" Blur, translation = 0.25").most,
              ::testing::ElementsAre(0, 0, 1, 0.25F, 0.25F, 0, 0, 0));
  EXPECT_EQ(TransformLimits::parse("all,rotation=0").free().size(), 7);
  EXPECT_THAT([] { TransformLimits::parse("spin"); }, testing::rejects_with("'spin'"));
  EXPECT_THAT([] { TransformLimits::parse("scale=1"); }, testing::rejects_with("from 0 to 0.9"));
  EXPECT_FALSE(TransformLimits::parse("all").admit({{NAN}}));
}

}  // namespace
}  // namespace harrow
