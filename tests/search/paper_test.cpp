#include <gmock/gmock.h>

#include "search/identity_search.h"
#include "search/strategies/scaling.h"
#include "search/strategies/strategy.h"
#include "stepper/starts.h"

namespace harrow::testing {
namespace {

using ::testing::ElementsAre;

/// As shares of the ranges 1, 4 and 0.
std::vector<float> radii_of(const StrategyRule& rule) {
  Lanes lanes(1, 3);
  Lane lane{.box = lanes.boxes.add({{0, 0, 5}, {1, 4, 5}}), .start = Scaling(rule).start(/*mean_width=*/2)};
  lane.start.move = Start::Move::kBoundary;
  lane.start.seed = lanes.seeds.add({0.5F, 0.5F, 0.5F});
  StartState start;
  start.make(lanes, lane);
  for (float& place : start.position) place = std::abs(place - 0.5F);
  return start.position;
}

auto near(float value) {
  return ::testing::FloatNear(value, 1e-6F);
}

TEST(Scaling, IsByEachRangeByTheMeanRangeOrFixed) {
  EXPECT_THAT(radii_of({}), ElementsAre(near(0.1F), near(0.1F), 0));
  EXPECT_THAT(radii_of({.scaling = StrategyRule::Scaling::kIsotropic, .scale = 0.2}),
              ElementsAre(near(0.4F), near(0.1F), 0));
  EXPECT_THAT(radii_of({.scaling = StrategyRule::Scaling::kFixed, .scale = 0.01}),
              ElementsAre(near(0.01F), near(0.0025F), 0));
}

/// One lane of the paper's strategy, on a box from 0 to 10.
class Paper : public ::testing::Test {
 protected:
  Paper() { strategy->add_row(row); }

  Chunk refill() {
    return strategy->refill(
        {std::vector{0}, std::vector{&row}, episodes, lanes, {}, *search.engine, random, search.pool});
  }

  float energy_of_child(float margin, bool novel) {
    refill();
    const LaneReport report{episodes[0], margin, true, novel};
    if (!strategy->review(report).last) return 0;
    return strategy->keep(report, {.last = share({random.uniform(), 0})}).value_or(Seed{}).energy;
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
    ASSERT_EQ(lanes.margin_functions[lanes.all[0].margin_function].alternative_ends.size(), 2);
    ASSERT_EQ(chunk.steps, mutator == "gradient" ? 11 : 1);
    StartState start;
    start.make(lanes, lanes.all[0]);
    if (mutator == "boundary") {
      ASSERT_NEAR(std::abs(start.position[0] - 0.5), 0.1, 1e-6);
    } else if (mutator == "gradient") {  // ten steps of 2r/10 within r = 1 of the centre
      ASSERT_NEAR(start.lower[0], 4, 1e-5);
      ASSERT_NEAR(start.upper[0], 6, 1e-5);
      ASSERT_NEAR(lanes.all[0].schedule.size * start.strides[0] * 2, 0.2, 1e-5);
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
  EXPECT_EQ(row.search().corpus.seeds().size(), 4);
}

}  // namespace
}  // namespace harrow::testing
