#include "schedule/shards.h"

#include <gmock/gmock.h>

#include <map>

#include "support/random.h"

namespace harrow {
namespace {

using ::testing::ElementsAre;

TEST(Shards, FollowModelsAndBalanceCost) {
  const auto whole = first_shards(std::vector{0, 1, 0, 1}, {0, 1, 2, 3}, std::vector{1.0, 1.0}, 2);
  EXPECT_THAT(whole[0], ElementsAre(Holding{0}, Holding{2}));
  const auto split =
      first_shards(std::vector{0, 0, 1, 1, 1, 1}, {0, 1, 2, 3, 4, 5}, std::vector{1.0, 10.0}, 2);
  EXPECT_THAT(split[1], ElementsAre(Holding{4}, Holding{5}));
}

TEST(Shards, EachOpenRowHasOneHomeAndWholePartsAndNoRankIsIdle) {
  Random random(1);
  for (int trial = 0; trial < 300 && !HasFailure(); ++trial) {
    std::vector<double> costs(1 + random.below(5));
    for (double& cost : costs) cost = std::round(random.log_uniform(1, 1e6F));
    std::vector<int> groups(1 + random.below(30));
    std::vector<int> open;
    for (int row = 0; row < std::ssize(groups); ++row) {
      groups[row] = static_cast<int>(random.below(costs.size()));
      if (random.chance(0.7F)) open.push_back(row);
    }
    std::map<int, double> parts;
    std::vector<int> homes;
    for (const std::vector<Holding>& shard :
         first_shards(groups, open, costs, 1 + static_cast<int>(random.below(40)))) {
      EXPECT_EQ(shard.empty(), open.empty());
      for (const Holding& holding : shard) {
        parts[holding.row] += holding.part;
        if (holding.is_home) homes.push_back(holding.row);
      }
    }
    EXPECT_THAT(homes, ::testing::UnorderedElementsAreArray(open));
    EXPECT_THAT(parts, ::testing::Each(::testing::Pair(::testing::_, ::testing::DoubleNear(1, 1e-9))));
  }
}

}  // namespace
}  // namespace harrow
