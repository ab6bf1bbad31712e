#include "search/corpus.h"

#include <gmock/gmock.h>

#include "search/disjunct_ranking.h"

namespace harrow {
namespace {

Seed seed_of(float place, float energy) {
  return {.position = share({place}), .energy = energy};
}

TEST(Corpus, DrawsInProportionToEnergy) {
  Corpus corpus(3);
  for (const float energy : {1.0F, 3.0F, 6.0F}) corpus.add(seed_of(energy, energy));
  Random random(1);
  std::map<float, double> shares;
  for (int i = 0; i < 50'000; ++i) shares[corpus.draw(random).energy] += 1 / 50'000.0;
  for (const float energy : {1.0F, 3.0F, 6.0F}) EXPECT_NEAR(shares[energy], energy / 10, 0.01);
}

TEST(Corpus, KeepsTheStrongestWithinItsCapacity) {
  Corpus corpus(10);
  Random random(1);
  std::vector<float> offered;
  for (int i = 0; i < 500; ++i) {
    offered.push_back(random.uniform());
    corpus.add(seed_of(static_cast<float>(i), offered.back()));
  }
  std::ranges::sort(offered, std::greater());
  std::vector<float> kept;
  for (const Seed& seed : corpus.seeds()) kept.push_back(seed.energy);
  EXPECT_THAT(kept, ::testing::UnorderedElementsAreArray(offered.data(), 10));
  EXPECT_FALSE(corpus.add(seed_of(corpus.seeds()[0].position->front(), 5))) << "a copy";
}

TEST(DisjunctRanking, FavoursTheNearestAndStarvesNone) {
  DisjunctRanking ranking(50);
  for (int disjunct = 0; disjunct < 50; ++disjunct)
    ranking.record(disjunct, static_cast<float>(disjunct - 100));
  Random random(1);
  std::vector<double> shares(50, 0);
  for (int i = 0; i < 50'000; ++i) shares[ranking.draw(random)] += 1 / 50'000.0;
  EXPECT_NEAR(shares[49], 0.61, 0.02);
  EXPECT_NEAR(shares[48], 0.13, 0.02);
  EXPECT_GT(std::ranges::min(shares), 0.0015);
}

}  // namespace
}  // namespace harrow
