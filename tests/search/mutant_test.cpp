#include "search/strategies/mutant.h"

#include <gtest/gtest.h>

#include "problem/image_domain.h"

namespace harrow::testing {
namespace {

TEST(Mutation, NoLineageDriftsHoweverLong) {
  for (const bool from_data : {false, true}) {
    std::vector<double> image;
    const std::shared_ptr<const Domain> domain = around_an_image(
        from_data, {.transforms = TransformLimits::parse("all"), .has_own_transforms = true}, image);
    ASSERT_EQ(domain->moves_box(), from_data);
    Random random(2);
    Seed seed{domain->query().centre()};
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
