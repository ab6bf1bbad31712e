#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "diagnose/bands.h"
#include "diagnose/training.h"
#include "diagnose/transfer.h"
#include "region/distances.h"

namespace harrow {
namespace {

TEST(Bands, SeparateAConstantFromACheckerboardAndAddUp) {
  const Frame frame{3, 16, 12, true};
  Point image(3 * 16 * 12);
  for (size_t i = 0; i < image.size(); ++i) image[i] = 2 + ((i / 36 + i / 3) % 2 == 0 ? 1 : -1);
  const auto [low, middle, high] = split_into_bands(image, frame);
  double error = 0;
  for (size_t i = 0; i < image.size(); ++i) {
    ASSERT_NEAR(low[i] + middle[i] + high[i], image[i], 1e-4);
    error += (std::abs(low[i] - 2) + std::abs(middle[i])) / static_cast<double>(image.size());
  }
  EXPECT_LT(error, 0.05);
}

TEST(Bands, HaveEachWaveInItsOwn) {
  const Frame frame{1, 9, 12, false};
  for (int wave = 0; wave < 9 * 12; ++wave) {
    const int down = wave / 12;
    const int across = wave % 12;
    Point image;
    for (int row = 0; row < 9; ++row) {
      for (int column = 0; column < 12; ++column) {
        image.push_back(static_cast<float>(std::cos(std::numbers::pi * (row + 0.5) * down / 9) *
                                           std::cos(std::numbers::pi * (column + 0.5) * across / 12)));
      }
    }
    const double frequency = std::hypot(down / 9.0, across / 12.0);
    const size_t own = (frequency < 0.25 ? 0 : 1) + (frequency < 0.5 ? 0 : 1);
    const auto bands = split_into_bands(image, frame);
    for (size_t band = 0; band < bands.size(); ++band)
      EXPECT_THAT(bands[band],
                  testing::Pointwise(testing::FloatNear(1e-5), band == own ? image : Point(image.size())))
          << wave;
  }
}

TEST(Noise, IsAsLargeAsTheFindingAndStaysInTheBox) {
  Random random(1);
  const Palette palette(0, 1, {0}, {1}, 200, false);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<double> original;
    std::vector<double> point;
    std::vector<Bound> bounds;
    const float moved = random.uniform(0.1F, 1);
    for (std::uint32_t i = 0; i < 200; ++i) {
      original.push_back(random.chance(0.5F) ? 0 : random.uniform());
      bounds.push_back({i, false, std::max(original[i] - 0.1, 0.0), std::min(original[i] + 0.1, 1.0)});
      point.push_back(random.chance(moved) ? (random.chance(0.9F) ? bounds[i].high : bounds[i].low)
                                           : original[i]);
    }
    const std::vector<double> noise = noise_like(point, original, box_with(bounds, {}), palette, random);
    EXPECT_NEAR(distances_between(noise, original).l2, distances_between(point, original).l2, 1e-5);
    EXPECT_NEAR(distances_between(noise, original).linf, 0.1, 1e-9);
    EXPECT_GT(distances_between(noise, point).l2, 0.1);
    for (const Bound& bound : bounds)
      ASSERT_TRUE(bound.low <= noise[bound.input] && noise[bound.input] <= bound.high);
  }
}

TEST(RankScore, IsMannAndWhitneys) {
  // U is 7.5 of 9 pairs, whose variance is 9 * 7 / 12.
  EXPECT_NEAR(rank_score(std::array{2.0F, 4.0F, 5.0F}, std::array{1.0F, 2.0F, 3.0F}), 3 / std::sqrt(5.25),
              1e-12);
}

}  // namespace
}  // namespace harrow
