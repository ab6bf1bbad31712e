#include "search/strategies/input_diversity.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace harrow {
namespace {

constexpr size_t kViews = 64;
constexpr float kLeastSize = 0.9F;

/// For each row or column of a view, the one that it shows. The image's edge fills the rest.
std::vector<std::int64_t> shrunken_axis(std::int64_t length, float size, Random& random) {
  const float offset = random.uniform() * (1 - size) * static_cast<float>(length);
  std::vector<std::int64_t> sources(length);
  for (std::int64_t i = 0; i < length; ++i)
    sources[i] = std::clamp<std::int64_t>(std::llround((static_cast<float>(i) + 0.5F - offset) / size - 0.5F),
                                          0, length - 1);
  return sources;
}

}  // namespace

std::vector<int> shrunken_views(const Frame& frame, Random& random) {
  const auto inputs = static_cast<size_t>(frame.channels * frame.height * frame.width);
  std::vector<int> views(kViews * inputs);
  std::iota(views.begin(), views.begin() + static_cast<std::ptrdiff_t>(inputs), 0);
  for (size_t view = 1; view < kViews; ++view) {
    const float size = random.uniform(kLeastSize, 1);
    const std::vector<std::int64_t> rows = shrunken_axis(frame.height, size, random);
    const std::vector<std::int64_t> columns = shrunken_axis(frame.width, size, random);
    for (std::int64_t pixel = 0; pixel < frame.height * frame.width; ++pixel) {
      for (std::int64_t channel = 0; channel < frame.channels; ++channel) {
        views[view * inputs + frame.index(channel, 0, pixel)] =
            static_cast<int>(frame.index(channel, rows[pixel / frame.width], columns[pixel % frame.width]));
      }
    }
  }
  return views;
}

}  // namespace harrow
