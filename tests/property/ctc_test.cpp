#include "property/ctc.h"

#include <gtest/gtest.h>

#include "support/random.h"

namespace harrow {
namespace {

double sum_along(const Ctc& ctc, const std::vector<double>& scores, const Ctc::Path& path) {
  double sum = 0;
  for (size_t frame = 0; frame < path.size(); ++frame) sum += scores[ctc.grid().index(frame, path[frame])];
  return sum;
}

TEST(Ctc, DropsRepeatsAndBlanks) {
  const Ctc ctc({1, 9, 4}, {.tokens = {"", "a", "b", " "}, .classes_last = true});
  EXPECT_EQ(ctc.words_of({3, 1, 1, 0, 1, 3, 0, 3, 2}), "aa b");
  EXPECT_EQ(Ctc::frames_for(ctc.spelling_of("aa b")), 5);
}

TEST(Ctc, AnAlignmentIsTheBestOfAllPathsThatWriteTheWords) {
  constexpr size_t kFrames = 7;
  constexpr size_t kPaths = 2187;  // 3^7
  Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const Ctc ctc({kFrames, 3}, {.tokens = {"a", "", "b"}, .classes_last = trial % 2 == 0});
    std::string words(1 + random.below(4), 'a');
    for (char& letter : words) letter = random.chance(0.5F) ? 'a' : 'b';
    std::vector<double> scores(3 * kFrames);
    std::ranges::generate(scores, [&] { return random.normal(); });
    double best = -kInfinity;
    for (size_t number = 0; number < kPaths; ++number) {
      Ctc::Path path;
      for (size_t rest = number; path.size() < kFrames; rest /= 3) path.push_back(rest % 3);
      if (ctc.words_of(path) == words) best = std::max(best, sum_along(ctc, scores, path));
    }
    const Ctc::Path found = ctc.alignment(scores, ctc.spelling_of(words));
    EXPECT_EQ(ctc.words_of(found), words);
    EXPECT_DOUBLE_EQ(sum_along(ctc, scores, found), best);
  }
}

}  // namespace
}  // namespace harrow
