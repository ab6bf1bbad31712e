#include "search/strategies/schedules.h"

#include <gmock/gmock.h>

#include <map>

#include "search/identity_search.h"

namespace harrow::testing {
namespace {

/// Seed number i has position i.
Row with_seeds(const Schedule& schedule, const std::vector<float>& closeness, int index = 0) {
  static IdentitySearch search(1);
  Row row(index, search.context);
  search.open(row, box_spec(1, 1, 0, 1, "(>= Y_0 2)"));
  row.search().corpus = Corpus(100);
  for (const float one : closeness) {
    row.search().corpus.add({.position = share({static_cast<float>(row.search().corpus.seeds().size())}),
                             .energy = schedule.first_energy(one),
                             .closeness = one});
  }
  return row;
}

/// How often each seed is the first to be picked, of 6000.
std::map<float, int> first_picks(Schedule& schedule, const std::vector<float>& closeness) {
  Random random(1);
  std::map<float, int> picks;
  for (int trial = 0; trial < 6000; ++trial) {
    Row row = with_seeds(schedule, closeness);
    ++picks[schedule.pick(std::array{&row}, random).seed.position->at(0)];
  }
  return picks;
}

TEST(CriticalSchedule, FavoursSeedsNearTheirClassAndTiresOfThem) {
  const std::unique_ptr<Schedule> schedule = make_critical_schedule();
  EXPECT_NEAR(first_picks(*schedule, {0.25F, 0.75F})[1], 4500, 120);
  Random random(1);
  Row row = with_seeds(*schedule, {0.756F});
  EXPECT_EQ(schedule->pick(std::array{&row}, random).mutants, 151);
  EXPECT_FLOAT_EQ(row.search().corpus.energy(), 0.378F);
}

TEST(DeepHunterSchedule, TakesASeedEverLessOften) {
  const std::unique_ptr<Schedule> schedule = make_deephunter_schedule();
  Random random(1);
  Row row = with_seeds(*schedule, {1});
  for (const double chance : {0.6, 0.4, 0.2, 0.2}) {
    EXPECT_EQ(schedule->pick(std::array{&row}, random).mutants, 20);
    EXPECT_NEAR(row.search().corpus.energy(), chance, 1e-6);
  }
}

TEST(DeepHunterSchedule, DoesNotLetALongQueueStarveAnotherSpec) {
  const std::unique_ptr<Schedule> schedule = make_deephunter_schedule();
  Random random(1);
  Row rich = with_seeds(*schedule, std::vector(100, 1.0F));
  Row poor = with_seeds(*schedule, {1}, 1);
  int picks = 0;
  for (int i = 0; i < 50; ++i) picks += schedule->pick(std::array{&rich, &poor}, random).row == &poor ? 1 : 0;
  EXPECT_GT(picks, 5);
}

TEST(TensorFuzzSchedule, DrawsEvenlyFromTheFiveNewestAndOneOfAll) {
  std::map<float, int> picks = first_picks(*make_tensorfuzz_schedule(), std::vector(10, 1.0F));
  for (int seed = 0; seed < 10; ++seed)
    EXPECT_NEAR(picks[static_cast<float>(seed)], seed < 5 ? 100 : 1100, seed < 5 ? 35 : 100);
}

}  // namespace
}  // namespace harrow::testing
