#include "stepper/starts.h"

#include <gmock/gmock.h>

#include "stepper/random_lanes.h"

namespace harrow::testing {
namespace {

using ::testing::ElementsAre;

TEST(CounterRandom, IsUniformAndNormalWithNoCorrelationBetweenNeighbours) {
  constexpr int kKeys = 400;
  constexpr int kCounters = 500;
  constexpr double kShare = 1.0 / (kKeys * kCounters);
  Random keys(1);
  double mean = 0;
  double variance = 0;
  double beyond_two = 0;
  double neighbours = 0;
  for (int key = 0; key < kKeys; ++key) {
    const CounterRandom random(keys.bits());
    for (int counter = 0; counter < kCounters; ++counter) {
      const float normal = CounterRandom::normal(random.word(counter));
      mean += kShare * CounterRandom::uniform(random.word(counter));
      variance += kShare * normal * normal;
      beyond_two += std::abs(normal) > 2 ? kShare : 0;
      neighbours += kShare * normal * CounterRandom::normal(random.word(counter + 1));
    }
  }
  EXPECT_NEAR(mean, 0.5, 0.003);
  EXPECT_NEAR(variance, 1, 0.015);
  EXPECT_NEAR(beyond_two, 0.0455, 0.006);
  EXPECT_NEAR(neighbours, 0, 0.01);
}

TEST(Starts, LieInTheirBoxWhateverTheMove) {
  Random random(2);
  Lanes lanes(2000, 5);
  refill_at_random(lanes, {5, 2}, 1, random);
  StartState start;
  for (const Lane& lane : lanes.all) {
    start.make(lanes, lane);
    const Box& box = lanes.boxes[lane.box];
    std::vector<float> converted = start.position;
    convert_position(lanes, lane, box, converted);
    for (int i = 0; i < lanes.inputs; ++i) {
      ASSERT_TRUE(0 <= start.position[i] && start.position[i] <= 1);
      ASSERT_TRUE(box.lower[i] <= start.lower[i] && start.lower[i] <= start.upper[i] &&
                  start.upper[i] <= box.upper[i]);
      ASSERT_NEAR(point_at(converted[i], box.lower[i], box.upper[i]),
                  point_at(start.position[i], start.lower[i], start.upper[i]), 1e-6);
    }
  }
}

TEST(Table, HoldsAValueOnceAndTellsWhatIsNew) {
  Table<int> table;
  const auto shared = std::make_shared<const int>(7);
  EXPECT_EQ(table.number_of(shared), 0);
  EXPECT_EQ(table.add(8), 1);
  const std::int64_t version = table.version();
  EXPECT_EQ(table.number_of(shared), 0);
  EXPECT_THAT(table.added_since(version), ElementsAre());
  table.keep_only({false, true});
  EXPECT_EQ(shared.use_count(), 1);
  EXPECT_EQ(table.add(9), 0);
  EXPECT_THAT(table.added_since(version), ElementsAre(0));
  EXPECT_THAT(std::vector({table[0], table[1]}), ElementsAre(9, 8));
}

TEST(Lanes, KeepTheirTablesBounded) {
  Random random(3);
  Lanes lanes(10, 2);
  for (int chunk = 0; chunk < 200; ++chunk) refill_at_random(lanes, {2, 2}, chunk == 0 ? 1 : 0.5F, random);
  EXPECT_LE(std::max({lanes.boxes.size(), lanes.seeds.size(), lanes.margin_functions.size()}),
            3 * lanes.count());
}

}  // namespace
}  // namespace harrow::testing
