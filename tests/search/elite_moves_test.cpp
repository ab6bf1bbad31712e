#include "search/strategies/elite_moves.h"

#include <gmock/gmock.h>

#include <set>

namespace harrow {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatEq;

TEST(Splices, ChangeOneRectangleInAllChannelsAndReachEveryPixel) {
  const Frame frame{.channels = 3, .height = 12, .width = 16, .channels_last = true};
  const size_t inputs = frame.channels * frame.height * frame.width;
  Corpus corpus(2);
  for (const float place : {0.25F, 0.125F}) corpus.add({.position = share(std::vector(inputs, place))});
  Random random(1);
  std::set<size_t> reached;
  std::set<float> places;
  for (int splice = 0; splice < 1000; ++splice) {
    const std::vector<float> child = spliced(corpus.seeds()[0], corpus, frame, random);
    std::set<size_t> rows;
    std::set<size_t> columns;
    size_t changed = 0;
    for (size_t input = 0; input < inputs; ++input) {
      if (child[input] == 0.25F) continue;
      ++changed;
      rows.insert(input / 3 / 16);
      columns.insert(input / 3 % 16);
      reached.insert(input);
      places.insert(child[input]);
    }
    ASSERT_GT(changed, 0);
    ASSERT_LT(changed, 0.6 * inputs);
    ASSERT_EQ(changed, 3 * (*rows.rbegin() - *rows.begin() + 1) * (*columns.rbegin() - *columns.begin() + 1));
  }
  EXPECT_EQ(reached.size(), inputs);
  EXPECT_THAT(places, ElementsAre(0, 0.125F, 0.5F, 0.75F, 1));
}

TEST(WiderBoxes, KeepPinnedInputsAndTheRangeOfAll) {
  const auto wider = widened({.lower = {0, 4, 7, 8}, .upper = {2, 6, 7, 10}});
  EXPECT_THAT(wider->lower, ElementsAre(0, FloatEq(3.7F), 7, FloatEq(7.7F)));
  EXPECT_THAT(wider->upper, ElementsAre(FloatEq(2.3F), FloatEq(6.3F), 7, 10));
}

}  // namespace
}  // namespace harrow
