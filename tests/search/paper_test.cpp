#include <gmock/gmock.h>

#include "search/identity_search.h"
#include "search/strategies/scaling.h"
#include "search/strategies/strategy.h"

namespace harrow::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatEq;

std::vector<float> radii_of(const Options& options) {
  std::vector<float> radius(3);
  Scaling(options).radii({{0, 0, 5}, {1, 4, 5}}, /*mean_width=*/2, radius);
  return radius;
}

TEST(Scaling, IsByEachRangeByTheMeanRangeOrFixed) {
  EXPECT_THAT(radii_of({.scaling = "anisotropic"}), ElementsAre(FloatEq(0.1F), FloatEq(0.1F), 0));
  EXPECT_THAT(radii_of({.scaling = "isotropic", .scale = 0.2}), ElementsAre(FloatEq(0.4F), FloatEq(0.1F), 0));
  EXPECT_THAT(radii_of({.scaling = "fixed"}), ElementsAre(FloatEq(0.01F), FloatEq(0.0025F), 0));
}

/// One lane of the paper's strategy, on a box from 0 to 10.
class Paper : public ::testing::Test {
 protected:
  Paper() { strategy->add_row(row); }

  Chunk refill() {
    return strategy->refill(
        {std::vector{0}, std::vector{&row}, episodes, lanes, *search.engine, random, search.pool});
  }

  float energy_of_child(float margin, bool novel) {
    refill();
    const auto position = [&] { return share({random.uniform(), 0}); };
    return strategy->feed_back({0, episodes[0], margin, true, novel, position, position})
        .value_or(Seed{})
        .energy;
  }

  IdentitySearch search{2};
  std::unique_ptr<Strategy> strategy = make_paper_strategy({});
  Row& row = search.add_row(box_spec(2, 2, 0, 10, "(or (>= Y_0 11) (>= Y_1 11))"));
  std::vector<Episode> episodes{1};
  Lanes lanes{1, 2};
  Random random{1};
};

TEST_F(Paper, DrawsItsMutatorsWithThePublishedWeightsAndSizes) {
  std::map<std::string, double> shares;
  for (int i = 0; i < 5000; ++i) {
    const Chunk chunk = refill();
    const std::string mutator = episodes[0].mutator;
    shares[mutator] += 1 / 5000.0;
    ASSERT_EQ(lanes.margin_functions[0].alternative_ends.size(), 2);
    ASSERT_EQ(chunk.steps, mutator == "gradient" ? 11 : 1);
    if (mutator == "boundary") {
      ASSERT_NEAR(std::abs(lanes.starts[0] - 0.5), 0.1, 1e-6);
    } else if (mutator == "gradient") {  // ten steps of 2r/10 within r = 1 of the centre
      ASSERT_NEAR(lanes.lower[0], 4, 1e-5);
      ASSERT_NEAR(lanes.upper[0], 6, 1e-5);
      ASSERT_NEAR(episodes[0].first_size * lanes.strides[0] * 2, 0.2, 1e-5);
    }
  }
  EXPECT_NEAR(shares["gradient"], 0.5, 0.02);
  EXPECT_NEAR(shares["boundary"], 0.2, 0.02);
  EXPECT_NEAR(shares["random"], 0.3, 0.02);
}

TEST_F(Paper, GivesEnergyForNoveltyAndViolations) {
  EXPECT_EQ(energy_of_child(-1, false), 0);
  EXPECT_EQ(energy_of_child(-1, true), 10);
  EXPECT_EQ(energy_of_child(0, false), 100);
  EXPECT_EQ(energy_of_child(1, true), 110);
  EXPECT_EQ(row.corpus().seeds().size(), 4);
}

}  // namespace
}  // namespace harrow::testing
