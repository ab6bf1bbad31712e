#include "schedule/scheduler.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "support/random.h"

namespace harrow {
namespace {

using Stage = RowSummary::Stage;

TEST(Standings, GiveAboutTheTruePlace) {
  Standings standings;
  constexpr int kRows = 10'000;
  double weight = 0;
  for (int row = 0; row < kRows; ++row) {
    standings.add(static_cast<float>(row) / kRows, 1);
    weight += Standings::weight_at(static_cast<float>(row));
  }
  for (const float place : {0.0F, 10.0F, 100.0F, 9000.0F})
    EXPECT_NEAR(standings.place_of(place / kRows), place, 1 + place / 100);
  EXPECT_NEAR(standings.weight(), weight, 1);
}

TEST(Scheduler, ASlowRankGivesAndOneOnTheSameModelTakes) {
  const std::vector<Load> loads = {{0, 1, 8, 8, 8, 1}, {1, 2, 8, 8, 8, 4}, {2, 1, 8, 8, 8, 3}};
  Extremes ranks;
  for (const Load& load : loads) ranks += {{load}, {load}};
  const std::vector<Handover> handovers = handovers_among(ranks);
  ASSERT_EQ(handovers.size(), 1);
  EXPECT_EQ(handovers[0].giver, 0);
  EXPECT_EQ(handovers[0].taker.rank, 2);
  EXPECT_DOUBLE_EQ(handovers[0].share, 0.5);  // 4 for a speed of 1, and 12 for one of 3
}

TEST(Scheduler, PairsEachRankOnceInWhateverOrderTheLoadsMeet) {
  Random random(1);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<Load> loads(1 + random.below(400));
    for (int rank = 0; Load& load : loads) {
      const auto demand = static_cast<float>(random.below(6));
      load = {rank++, static_cast<int>(random.below(3)), demand, demand * random.uniform(), demand};
    }
    const auto pairs_of = [](const std::vector<Load>& all) {
      Extremes ranks;
      for (const Load& load : all) ranks += {{load}, {load}};
      std::vector<int> pairs;
      for (const Handover& one : handovers_among(ranks))
        pairs.insert(pairs.end(), {one.giver, one.taker.rank});
      return pairs;
    };
    const std::vector<int> pairs = pairs_of(loads);
    EXPECT_EQ(std::set(pairs.begin(), pairs.end()).size(), pairs.size());
    EXPECT_EQ(pairs_of({loads.rbegin(), loads.rend()}), pairs);
  }
}

TEST(Scheduler, MovesNoRowWholeThatWouldLoseWork) {
  Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<RowSummary> rows(1 + random.below(12));
    std::vector<int> busy;
    for (int number = 0; RowSummary& row : rows) {
      row = {.row = number++, .stage = static_cast<Stage>(random.below(3))};
      if (row.stage == Stage::kSearched)
        std::tie(row.gap, row.effort) = std::pair(random.uniform(), random.log_uniform(16, 1e4F));
      if (random.chance(0.5F)) busy.push_back(row.row);
    }
    const Handover to_an_idle_rank{0, {.rank = 1}, 0.5};
    const std::vector<Move> moves =
        moves_for(to_an_idle_rank, rows, Outlook::of(rows), busy, std::vector{0.0});
    const std::vector<double> demands = demands_of(rows, Outlook::of(rows));
    double share = 0;
    for (const Move& move : moves) {
      const bool would_lose =
          rows[move.place].stage == Stage::kFirstPass || std::ranges::count(busy, move.place) > 0;
      EXPECT_FALSE(move.share == 1 && would_lose);
      share += move.share * demands[move.place] / std::reduce(demands.begin(), demands.end());
    }
    EXPECT_NEAR(share, 0.5, 0.1251);
  }
}

}  // namespace
}  // namespace harrow
