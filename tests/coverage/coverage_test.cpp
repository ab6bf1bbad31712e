#include <gmock/gmock.h>

#include "coverage/coverage_map.h"
#include "coverage/neuron_coverage.h"
#include "support/random.h"

namespace harrow {
namespace {

TEST(NeuronCoverage, ANeuronFiresAboveTheThreshold) {
  std::vector<std::uint8_t> novel(4, 0);
  EXPECT_FALSE(neuron_coverage::observe(std::vector{0.1F, -5.0F, 0.0F, NAN}, novel));
  EXPECT_TRUE(neuron_coverage::observe(std::vector{0.1F, 0.11F, 0.0F, 7.0F}, novel));
  EXPECT_THAT(novel, ::testing::ElementsAre(0, 1, 0, 1));
}

TEST(CoverageMap, MergingGivesTheUnion) {
  Random random(1);
  CoverageMap map(100);
  std::vector<std::uint8_t> expected(100, 0);
  for (int round = 0; round < 20; ++round) {
    std::vector<std::uint8_t> other(100, 0);
    for (int i = 0; i < 5; ++i) {
      const size_t cell = random.below(100);
      other[cell] = expected[cell] = 1;
    }
    map.merge(other);
    ASSERT_THAT(map.cells(), ::testing::ElementsAreArray(expected));
    ASSERT_EQ(map.covered(), std::ranges::count(expected, 1));
  }
}

}  // namespace
}  // namespace harrow
