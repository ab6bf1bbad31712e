#include "support/random.h"

#include <gtest/gtest.h>

namespace harrow {
namespace {

TEST(Random, RepeatsFromItsStateAndDiffersByStream) {
  Random random(7, 1);
  Random copy(0);
  copy.set_state(random.state());
  EXPECT_EQ(random.bits(), copy.bits());
  EXPECT_NE(Random(7, 1).bits(), Random(7, 2).bits());
  EXPECT_NE(Random(7, 1).bits(), Random(8, 0).bits());
}

TEST(Random, DistributionsHaveTheirMoments) {
  constexpr int kDraws = 200'000;
  Random random(1);
  double normal = 0;
  double square = 0;
  double tail = 0;
  double logarithm = 0;
  for (int i = 0; i < kDraws; ++i) {
    const double x = random.normal();
    normal += x;
    square += x * x;
    tail += std::abs(x) > 2 ? 1 : 0;
    logarithm += std::log10(random.log_uniform(0.01F, 1));
  }
  EXPECT_NEAR(normal / kDraws, 0, 0.01);
  EXPECT_NEAR(square / kDraws, 1, 0.01);
  EXPECT_NEAR(tail / kDraws, 0.0455, 0.004);
  EXPECT_NEAR(logarithm / kDraws, -1, 0.01);
}

}  // namespace
}  // namespace harrow
