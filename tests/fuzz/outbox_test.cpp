#include "fuzz/outbox.h"

#include <gmock/gmock.h>

namespace harrow {
namespace {

Seed seed_of(float place, float energy) {
  return {.position = share({place}), .energy = energy};
}

TEST(Outbox, OffersTheHighestEnergyThatFitsAndKeepsTheRest) {
  Outbox outbox;
  for (int row = 0; row < 1000; ++row) outbox.post(row, seed_of(0.5F, static_cast<float>(row * 7 % 1000)));
  outbox.hand_over(5, seed_of(0.25F, 0));
  const auto offer = [&] {
    std::vector<std::byte> block(2 * Outbox::packed_size(1) + 5);
    outbox.pack(block);
    std::vector<float> energies;
    for (const RowSeed& arrival : Outbox::unpack(block)) energies.push_back(arrival.seed.energy);
    return energies;
  };
  EXPECT_THAT(offer(), ::testing::ElementsAre(0, 999));
  EXPECT_THAT(offer(), ::testing::ElementsAre(998, 997));
}

}  // namespace
}  // namespace harrow
