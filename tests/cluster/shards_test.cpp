#include "cluster/shards.h"

#include <gmock/gmock.h>

#include "support/random.h"

namespace harrow {
namespace {

using ::testing::ElementsAre;

TEST(Shards, FollowModelsAndBalanceCost) {
  const Shards whole({0, 1, 0, 1}, std::vector(4, true), std::vector{1.0, 1.0}, 2);
  EXPECT_THAT(whole.rows_of(0), ElementsAre(0, 2));
  const Shards split({0, 0, 1, 1, 1, 1}, std::vector(6, true), std::vector{1.0, 10.0}, 2);
  EXPECT_THAT(split.rows_of(0), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(split.rows_of(1), ElementsAre(4, 5));
}

TEST(Shards, AnIdleRankTakesOverAndThenJoinsIn) {
  const std::vector costs = {1.0};
  Shards shards(std::vector(4, 0), std::vector(4, true), costs, 2);
  EXPECT_FALSE(shards.rebalance({true, true, true, true}, costs));
  EXPECT_TRUE(shards.rebalance({true, true, false, false}, costs));
  EXPECT_THAT(shards.rows_of(0), ElementsAre(0));
  EXPECT_THAT(shards.rows_of(1), ElementsAre(1));
  EXPECT_TRUE(shards.rebalance({true, false, false, false}, costs));
  EXPECT_THAT(shards.other_searchers(0), ElementsAre(1, 0, 0, 0));
}

void expect_all_searched_and_none_idle(const Shards& shards, const std::vector<bool>& open, int ranks) {
  const std::vector<int> searchers = shards.other_searchers(-1);
  for (size_t row = 0; row < open.size(); ++row) EXPECT_EQ(searchers[row] > 0, open[row]) << row;
  const auto open_count = std::ranges::count(open, true);
  for (int rank = 0; rank < ranks; ++rank) EXPECT_EQ(shards.rows_of(rank).empty(), open_count == 0) << rank;
}

TEST(Shards, NoRowIsEverOrphanedNorAnyRankIdle) {
  Random random(1);
  for (int trial = 0; trial < 300 && !HasFailure(); ++trial) {
    const int ranks = 1 + static_cast<int>(random.below(12));
    std::vector<double> costs(1 + random.below(5));
    for (double& cost : costs) cost = std::round(random.log_uniform(1, 1e6F));
    std::vector<int> groups(1 + random.below(30));
    for (int& group : groups) group = static_cast<int>(random.below(costs.size()));
    std::vector<bool> open(groups.size(), true);
    Shards shards(groups, open, costs, ranks);
    for (size_t round = 0; round < 2 * groups.size(); ++round) {
      expect_all_searched_and_none_idle(shards, open, ranks);
      open[random.below(open.size())] = false;
      shards.rebalance(open, costs);
    }
  }
}

}  // namespace
}  // namespace harrow
