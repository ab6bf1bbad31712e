#include "problem/domain.h"

#include <gmock/gmock.h>

#include "search/strategies/mutant.h"
#include "spec/vnnlib.h"
#include "testing/model_maker.h"

namespace harrow::testing {
namespace {

using ::testing::HasSubstr;

Model identity_model(const Shape& shape) {
  ModelMaker maker;
  return parse_model(maker.finish({maker.node("Flatten", {maker.input(shape)})}), "m");
}

Domain interval(double low, double high, const Options& options) {
  return {std::make_shared<const SpecPlan>(parse_vnnlib(box_spec(1, 1, low, high, "(>= Y_0 0)"), "p"), "p"),
          identity_model({1, 1}), options};
}

TEST(Quantization, IsMultiplesOfALevelOrIntegersOrAsStated) {
  const auto ends = [](const Domain& domain) {
    return std::pair(domain.hull()->lower[0], domain.hull()->upper[0]);
  };
  EXPECT_EQ(ends(interval(0.1, 0.5, {.grid = "u8"})), std::pair(26 / 255.0F, 127 / 255.0F));
  EXPECT_EQ(ends(interval(-3, 7.5, {.grid = "u8"})), std::pair(0.0F, 7.0F));
  EXPECT_EQ(ends(interval(-3, 3, {.mean = {0.5}, .deviation = {0.25}, .grid = "u8"})),
            std::pair(-2.0F, 2.0F));
}

TEST(Quantization, ABoxBetweenTwoLevelsIsVacant) {
  EXPECT_THAT(interval(2.1, 2.9, {.grid = "u8"}).vacancy(),
              HasSubstr("no point of the 8-bit grid, which misses input 0 from 2.1"));
  EXPECT_EQ(interval(2.1, 3, {.grid = "u8"}).vacancy(), "");
}

constexpr double kEpsilon = 0.05;

std::shared_ptr<const Domain> around_an_image(bool from_data, const Options& options,
                                              std::vector<double>& image) {
  Random random(1);
  image.resize(3 * 9 * 9);
  std::ranges::generate(image, [&] { return std::clamp(random.uniform(-0.2F, 1.2F), 0.0F, 1.0F); });
  const Recipe recipe{.shape = {1, 3, 9, 9}, .classes = 2, .range = {0, 1}, .epsilon = kEpsilon};
  SampleSpec made = make_spec(recipe, image, "image");
  const auto plan =
      std::make_shared<const SpecPlan>(std::move(made.spec), "image", Targeting(),
                                       from_data ? std::optional(Origin{recipe, image}) : std::nullopt);
  return std::make_shared<const Domain>(plan, identity_model(recipe.shape), options);
}

TEST(Domain, FindsTheOriginalOfABoxThatWasCutOff) {
  std::vector<double> image;
  const std::vector<double> inferred = around_an_image(false, {}, image)->original();
  EXPECT_THAT(inferred, ::testing::Pointwise(::testing::DoubleNear(1e-6), image));
}

TEST(Domain, NoLineageDriftsHoweverLong) {
  for (const bool from_data : {false, true}) {
    std::vector<double> image;
    const std::shared_ptr<const Domain> domain = around_an_image(from_data, {.transforms = "all"}, image);
    ASSERT_EQ(domain->moves_box(), from_data);
    Random random(2);
    Seed seed{domain->plan().centre()};
    double farthest = 0;
    for (int generation = 0; generation < 500; ++generation) {
      const Mutation mutation = Mutation::of_image(std::make_shared<const Parent>(domain, seed), random);
      std::vector<float> position(image.size());
      std::shared_ptr<const Box> box;
      mutation.make(position, box);
      seed = {.position = share(position), .transform = mutation.transform};
      ASSERT_TRUE(domain->limits().admit(seed.transform));
      const std::vector<double> centre =
          from_data ? transformed(image, domain->frame(), seed.transform) : image;
      const std::vector<float> point = point_in(*box, position);
      for (size_t i = 0; i < point.size(); ++i) {
        ASSERT_LE(std::abs(point[i] - centre[i]), kEpsilon + 1e-12);
        ASSERT_TRUE(point[i] >= 0 && point[i] <= 1);
        farthest = std::max(farthest, std::abs(point[i] - image[i]));
      }
    }
    EXPECT_GT(farthest, from_data ? 0.5 : 0.049);
  }
}

}  // namespace
}  // namespace harrow::testing
