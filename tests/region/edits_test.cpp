#include <gtest/gtest.h>

#include "region/ball.h"
#include "support/random.h"
#include "support/unicode.h"

namespace harrow {
namespace {

size_t whole_table_distance(const std::u32string& from, const std::u32string& to) {
  std::vector costs(from.size() + 1, std::vector<size_t>(to.size() + 1));
  for (size_t i = 0; i <= from.size(); ++i) {
    for (size_t j = 0; j <= to.size(); ++j) {
      costs[i][j] = i == 0 || j == 0 ? i + j
                                     : std::min({costs[i - 1][j] + 1, costs[i][j - 1] + 1,
                                                 costs[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
    }
  }
  return costs.back().back();
}

TEST(Edits, AreLevenshteinsDistanceInCharacters) {
  constexpr size_t kInputs = 24;
  const std::u32string letters = U"aé😀";
  Random random(1);
  const auto any_text = [&] {
    std::u32string text(random.below(kInputs + 1), U' ');
    for (char32_t& letter : text) letter = letters[random.below(letters.size())];
    return text;
  };
  for (int trial = 0; trial < 5000; ++trial) {
    const std::u32string from = any_text();
    const std::u32string to = any_text();
    const Ball ball{Norm::kEdits, 1, point_of_text(from, kInputs), std::vector(kInputs, 1.0F)};
    ASSERT_EQ(ball.distance_to(point_of_text(to, kInputs)), whole_table_distance(from, to))
        << utf8_of(from) << ' ' << utf8_of(to);
  }
}

}  // namespace
}  // namespace harrow
