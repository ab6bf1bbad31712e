#include "search/strategies/elites.h"

#include <gmock/gmock.h>

#include <set>

namespace harrow {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;

Seed elite_of(float margin, std::int64_t lineage) {
  return {.position = share({margin, static_cast<float>(lineage)}), .margin = margin, .lineage = lineage};
}

TEST(Elites, KeepOnePointOfEachPeak) {
  const Elites elites(3, 0.1F);
  Corpus corpus(9);
  for (const Seed& seed :
       {elite_of(-5, 1), elite_of(-4, 2), elite_of(-3, 1), elite_of(-3.0001F, 3), elite_of(-4.5F, 2)})
    elites.add(corpus, seed);
  EXPECT_THAT(corpus.seeds(), ElementsAre(Field(&Seed::margin, -3), Field(&Seed::margin, -4)));
  EXPECT_TRUE(elites.wants(corpus, {}, {-9, 0, 4}));
  EXPECT_FALSE(elites.wants(corpus, std::vector<Contender>{{-8, 0, 5}}, {-9, 0, 4}));
}

TEST(Elites, LoseEnergyWithEachTryUntilTheyGainMuch) {
  const Elites elites(3, 0.1F);
  Corpus corpus(9);
  elites.add(corpus, elite_of(-1, 1));
  for (int tries = 0; tries < 3; ++tries) corpus.note_try(0);
  EXPECT_NEAR(corpus.energy(), 0.5, 1e-6);
  elites.add(corpus, elite_of(-0.99F, 1));
  EXPECT_NEAR(corpus.energy(), 0.5, 1e-6);
  elites.add(corpus, elite_of(-0.5F, 1));
  EXPECT_NEAR(corpus.energy(), 1, 1e-6);
}

TEST(Elites, GrowInNumberWithARowsWork) {
  const auto kept = [](int most, std::int64_t steps) {
    Corpus corpus(99);
    for (int peak = 1; peak < 50; ++peak)
      Elites(most, 0.1F).after(steps).add(corpus, elite_of(-static_cast<float>(peak), peak));
    return corpus.seeds().size();
  };
  EXPECT_EQ(kept(32, 0), 2);
  EXPECT_EQ(kept(32, 25'600), 10);
  EXPECT_EQ(kept(32, 1'000'000'000), 32);
  EXPECT_EQ(kept(1, 25'600), 1);
}

TEST(Elites, NeverLoseTheBestPointWhateverArrives) {
  for (std::uint64_t run = 0; run < 100; ++run) {
    Random random(run);
    const Elites elites(4, 0.1F);
    Corpus corpus(1 + random.below(12));
    float best = -INFINITY;
    for (int i = 0; i < 200; ++i) {
      Seed seed = elite_of(-random.uniform(), static_cast<std::int64_t>(random.below(10)));
      seed.novel = i > 0 && random.chance(0.3F);
      if (!seed.novel) best = std::max(best, seed.margin);
      elites.add(corpus, seed);
      corpus.note_try(corpus.draw_index(random));
      ASSERT_EQ(corpus.seeds()[0].margin, best) << "run " << run;
      std::set<std::int64_t> lineages;
      for (const Seed& one : corpus.seeds()) ASSERT_TRUE(one.novel || lineages.insert(one.lineage).second);
      ASSERT_LE(lineages.size(), 4);
    }
  }
}

}  // namespace
}  // namespace harrow
