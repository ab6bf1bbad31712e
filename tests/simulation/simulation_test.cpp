// The scheduler and the exchange, on many ranks.
#include "simulation/simulation.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

namespace harrow::simulation {
namespace {

Outcome outcome_for(const Scenario& scenario) {
  World world(scenario);
  return simulate(world);
}

TEST(Simulation, NoRowIsEverLostOrCountedTwice) {
  Random random(1);
  for (std::uint64_t trial = 0; trial < 40 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    World world({.ranks = static_cast<int>(random.log_uniform(1, 40)),
                 .rows = static_cast<int>(random.log_uniform(1, 600)),
                 .seconds = 1e4,
                 .seed = trial,
                 .wrong = 0.2,
                 .robust = 0,
                 .hardest = 2e4,
                 .is_sorted = random.chance(0.5F),
                 .seed_bytes = static_cast<std::int64_t>(random.log_uniform(10, 1e5F)),
                 .row_seconds = 0.01 * random.uniform(),
                 .confirm_seconds = random.uniform(),
                 .publish_seconds = random.uniform(),
                 .spread = 0.3,
                 .stragglers = 0.2,
                 .start_spread = 1});
    std::int64_t counted = 0;
    const Outcome outcome = simulate(world, [&](const Digest& digest) {
      const auto is_alive = [](const World::Row& row) {
        return row.hardness > 0 && row.broken_at == kInfinity;
      };
      EXPECT_GE(digest.open + 1e-6, std::ranges::count_if(world.rows, is_alive));
      EXPECT_LE(digest.open - 1e-6, world.scenario.rows - digest.score.broken());
      counted = digest.score.broken();
    });
    EXPECT_EQ(outcome.broken,
              std::ranges::count_if(world.rows, [](const World::Row& row) { return row.hardness > 0; }));
    EXPECT_EQ(counted, outcome.broken);
    EXPECT_LT(outcome.seconds, world.scenario.seconds);
  }
}

TEST(Simulation, ARanksTrafficGrowsWithNeitherRanksNorRows) {
  for (const auto& [ranks, rows, seed_bytes] :
       {std::tuple(32, 100'000, 3'000), {32, 100'000, 600'000}, {1024, 20'000, 3'000}, {1024, 3, 12'000}}) {
    const Outcome outcome = outcome_for({.ranks = ranks,
                                         .rows = rows,
                                         .seconds = ranks > 32 ? 2.0 : 10.0,
                                         .is_sorted = true,
                                         .seed_bytes = seed_bytes});
    EXPECT_LE(outcome.bytes, 256 << 10) << ranks << " " << rows << " " << seed_bytes;
    EXPECT_LE(outcome.messages, 4);
  }
}

TEST(Simulation, WorkFollowsTheNearMissesOnWhicheverRankTheyLie) {
  const auto shares_on = [](int ranks) {
    World world({.ranks = ranks,
                 .rows = 2048,
                 .seconds = 1600.0 / ranks,
                 .robust = 1,
                 .is_sorted = true,
                 .stragglers = 0.2});
    const auto all = static_cast<double>(simulate(world).evaluations);
    std::vector<double> shares(4);  // of the places from 0, 8, 64 and 512 on
    for (int place = 0; place < 2048; ++place)
      shares[std::ilogb(place | 1) / 3] += world.rows[place].evaluations / all;
    return shares;
  };
  const std::vector<double> alone = shares_on(1);
  for (const int ranks : {4, 32})
    EXPECT_THAT(shares_on(ranks), ::testing::Pointwise(::testing::DoubleNear(0.04), alone)) << ranks;
}

TEST(Simulation, NoRankIsLeftIdleWhileARowIsOpen) {
  const Outcome outcome = outcome_for({.ranks = 64,
                                       .rows = 200,
                                       .seconds = 20,
                                       .wrong = 0.5,
                                       .robust = 0.02,
                                       .is_sorted = true,
                                       .stragglers = 0.1});
  EXPECT_GT(outcome.useful_seconds, 0.85 * outcome.seconds);
}

}  // namespace
}  // namespace harrow::simulation
