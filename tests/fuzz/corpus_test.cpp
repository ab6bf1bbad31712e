#include "fuzz/corpus.h"

#include <gmock/gmock.h>

#include "fuzz/outbox.h"
#include "fuzz/target_ranking.h"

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

TEST(TargetRanking, FavoursTheNearestAndStarvesNone) {
  TargetRanking ranking(50);
  for (int target = 0; target < 50; ++target) ranking.record(target, static_cast<float>(target - 100));
  Random random(1);
  std::vector<double> shares(50, 0);
  for (int i = 0; i < 50'000; ++i) shares[ranking.draw(random)] += 1 / 50'000.0;
  EXPECT_NEAR(shares[49], 0.61, 0.02);
  EXPECT_NEAR(shares[48], 0.13, 0.02);
  EXPECT_GT(std::ranges::min(shares), 0.0015);
}

TEST(Outbox, OffersTheHighestEnergyThatFitsAndKeepsTheRest) {
  Outbox outbox;
  for (int row = 0; row < 1000; ++row) outbox.post(row, seed_of(0.5F, static_cast<float>(row * 7 % 1000)));
  outbox.hand_over(5, seed_of(0.25F, 0));
  const auto offer = [&] {
    std::vector<std::byte> block(2 * Outbox::packed_size(1) + 5);
    outbox.pack(block);
    std::vector<float> energies;
    for (const TravellingSeed& arrival : Outbox::unpack(block)) energies.push_back(arrival.seed.energy);
    return energies;
  };
  EXPECT_THAT(offer(), ::testing::ElementsAre(0, 999));
  EXPECT_THAT(offer(), ::testing::ElementsAre(998, 997));
}

}  // namespace
}  // namespace harrow
