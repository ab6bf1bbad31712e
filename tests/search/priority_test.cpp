#include "search/priority.h"

#include <gtest/gtest.h>

#include "support/random.h"

namespace harrow {
namespace {

constexpr int kEpisodes = 2000;

/// After episodes whose margins lie from `best - spread` to `best`.
Priority after_margins(float best, float spread) {
  Random random(1);
  Priority priority;
  for (int i = 0; i < kEpisodes; ++i) priority.note(best - spread * random.uniform(), 8);
  return priority;
}

TEST(Priority, FavoursAGapThatIsSmallBesideTheSpread) {
  EXPECT_EQ(Priority().weight(), 1);
  EXPECT_GT(after_margins(-0.001F, 1).weight(), 0.5);
  EXPECT_LT(after_margins(-10, 1).weight(), 0.1);
}

TEST(Priority, FavoursAGapThatStillNarrows) {
  Priority narrowing;
  Priority stuck;
  for (int i = 1; i <= kEpisodes; ++i) {
    narrowing.note(i % 2 == 0 ? -1 / static_cast<float>(i) : -1, 8);
    stuck.note(i % 2 == 0 ? -1.0F / kEpisodes : -1, 8);
  }
  EXPECT_GT(narrowing.weight(), 3 * stuck.weight());
}

TEST(Priority, IgnoresTheUnitOfTheMargins) {
  EXPECT_NEAR(after_margins(-1, 2).weight(), after_margins(-1e-6F, 2e-6F).weight(), 1e-3);
}

TEST(Priority, KeepsItsFloorOfTurnsWhateverTheMargins) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::array odd = {0.0F, 1.0F, 1e-44F, 3e38F, kInfinity, std::numeric_limits<float>::quiet_NaN()};
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    Priority priority;
    for (int i = 0; i < 100; ++i) {
      const float margin = odd.at(random.below(odd.size()));
      priority.note(random.chance(0.02F) ? margin : -margin, 1 + static_cast<int>(random.below(256)));
      ASSERT_TRUE(priority.weight() >= Priority::kFloor && priority.weight() <= 1) << "seed " << seed;
    }
    int turns = 0;
    for (int i = 0; i < 1000; ++i) turns += priority.takes_turn() ? 1 : 0;
    ASSERT_NEAR(turns, 1000 * priority.weight(), 1.1);
  }
}

}  // namespace
}  // namespace harrow
