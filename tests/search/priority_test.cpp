#include "search/priority.h"

#include <gtest/gtest.h>

#include <numbers>
#include <vector>

#include "support/random.h"

namespace harrow {
namespace {

Priority after_an_episode(float centre, float best) {
  Priority priority;
  priority.note_centre(centre);
  priority.note(best);
  priority.effort.taken = 16;
  return priority;
}

void reweigh(std::vector<Priority>& priorities) {
  std::vector<Priority*> rivals;
  rivals.reserve(priorities.size());
  for (Priority& priority : priorities) rivals.push_back(&priority);
  Priority::reweigh(rivals);
}

TEST(Priority, IgnoresTheUnitOfTheMargins) {
  EXPECT_FLOAT_EQ(after_an_episode(-4, -1).gap(), 0.25F);
  EXPECT_FLOAT_EQ(after_an_episode(-4e-9F, -1e-9F).gap(), 0.25F);
}

TEST(Priority, GivesEachDoublingOfTheRankAboutAsMuchWork) {
  constexpr int kRows = 8192;
  std::vector<Priority> priorities;
  priorities.reserve(kRows);
  for (int row = 0; row < kRows; ++row)
    priorities.push_back(after_an_episode(-kRows, static_cast<float>(-1 - row)));
  reweigh(priorities);
  for (int first = 256; first < kRows; first *= 2) {
    double sum = 0;
    for (int row = first; row < 2 * first; ++row) sum += priorities[row].weight();
    EXPECT_NEAR(sum / Standings::kFront, std::numbers::ln2, 0.04);
  }
}

TEST(Priority, RanksNoRowByAnEpisodeThatWentBeforeItsFirstPass) {
  std::vector<Priority> priorities = {after_an_episode(-4, -1), after_an_episode(-4, -3)};
  priorities[1].effort.visits = 0;
  priorities[1].postpone_first_pass();
  reweigh(priorities);
  EXPECT_EQ(priorities[1].weight(), Standings::kUnrankedWeight);
  priorities[1].effort.visits = 1;
  reweigh(priorities);
  EXPECT_LT(priorities[1].weight(), priorities[0].weight());
}

TEST(Priority, OrdersByGapAndStarvesNoneWhateverTheMargins) {
  const std::vector<float> odd = {0, 1, -1, -INFINITY, INFINITY, NAN, -1e-40F, -1e38F};
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Random random(seed);
    const auto margin = [&] {
      return random.chance(0.3F) ? odd[random.below(odd.size())] : -random.uniform();
    };
    std::vector<Priority> priorities(1);
    while (priorities.size() < 40) priorities.push_back(after_an_episode(margin(), margin()));
    reweigh(priorities);
    EXPECT_EQ(priorities[0].weight(), Standings::kUnrankedWeight);  // it has had no episode
    for (const Priority& one : std::span(priorities).subspan(1)) {
      ASSERT_GE(one.weight(), Standings::kFront / (Standings::kFront + 40));
      for (const Priority& other : std::span(priorities).subspan(1))
        ASSERT_EQ(one.gap() < other.gap(), one.weight() > other.weight()) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace harrow
