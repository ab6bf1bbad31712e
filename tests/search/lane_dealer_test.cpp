#include "search/strategies/lane_dealer.h"

#include <gtest/gtest.h>

#include "search/identity_search.h"

namespace harrow::testing {
namespace {

/// Plays the batch for the adaptive strategy, on rows that hold.
class Groups : public ::testing::Test {
 protected:
  static constexpr Pace kPace{.lanes = 64, .steps = 8, .tile_lanes = 16};
  static constexpr std::int64_t kRipe = std::int64_t{LaneDealer::kStepsBeforeGroups} * kPace.tile_lanes;

  void begin(int rows, const Techniques& techniques = {}) {
    strategy = make_adaptive_strategy({.strategy = {.techniques = techniques}});
    while (std::ssize(open) < rows) {
      open.push_back(&search.add_row(box_spec(4, 4, 0, 1, "(>= Y_0 2)")));
      strategy->add_row(*open.back());
    }
  }

  /// Returns the share of tiles that one row had to itself.
  double run(int chunks) {
    int whole = 0;
    for (int chunk = 0; chunk < chunks; ++chunk) {
      std::vector<int> idle;
      for (int lane = 0; lane < kPace.lanes; ++lane) {
        if (episodes[lane].row == nullptr) idle.push_back(lane);
      }
      strategy->refill({idle, open, episodes, lanes, kPace, *search.engine, random, search.pool});
      for (auto tile = episodes.begin(); tile != episodes.end(); tile += kPace.tile_lanes)
        whole += std::all_of(tile, tile + kPace.tile_lanes,
                             [&](const Episode& one) { return one.row == tile->row; })
                     ? 1
                     : 0;
      for (Episode& episode : episodes) {
        episode.steps_done += kPace.steps;
        if (episode.steps_done < episode.length) continue;
        episode.row->priority.effort.taken += episode.steps_done;
        episode = {};
      }
    }
    return static_cast<double>(whole) * kPace.tile_lanes / kPace.lanes / chunks;
  }

  /// In which each row has about so many `steps`.
  [[nodiscard]] int chunks_for(std::int64_t steps) const {
    return static_cast<int>(steps * std::ssize(open) / kPace.lanes / kPace.steps);
  }

  IdentitySearch search{4};
  std::unique_ptr<Strategy> strategy;
  std::vector<Row*> open;
  std::vector<Episode> episodes = std::vector<Episode>(kPace.lanes);
  Lanes lanes{kPace.lanes, 4};
  Random random{1};
};

TEST_F(Groups, FormOnlyOnceRowsHaveHadMuchWork) {
  begin(20);
  EXPECT_EQ(run(chunks_for(kRipe / 2)), 0);
  run(chunks_for(kRipe));
  EXPECT_GT(run(chunks_for(kRipe)), 0.99);
}

TEST_F(Groups, KeepTheRowsSharesEven) {
  begin(20);
  run(chunks_for(10 * kRipe));
  for (const Row* row : open)
    EXPECT_NEAR(static_cast<double>(row->priority.effort.granted), 10 * kRipe, kRipe);
}

TEST_F(Groups, MakeRoomForARowThatComesLate) {
  begin(3);
  run(chunks_for(3 * kRipe));
  open.push_back(&search.add_row(box_spec(4, 4, 0, 1, "(>= Y_1 2)")));
  strategy->add_row(*open.back());
  run(64);
  EXPECT_GT(open.back()->priority.effort.taken, 0);
}

TEST_F(Groups, CanBeSwitchedOff) {
  begin(20, {.grouping = false});
  EXPECT_LT(run(chunks_for(2 * kRipe)), 0.01);
}

}  // namespace
}  // namespace harrow::testing
