#include "engine/simd/channels/step.h"

#include <algorithm>

namespace harrow::simd::channels {

double Step::cycles() const {
  constexpr double kCall = 150;
  constexpr double kElement = 0.1;
  return kCall + kElement * static_cast<double>(targets[0].size() * std::ssize(sources) + targets[0].size());
}

void LocalStep::run(const Frame& frame, const Progress& progress) const {
  constexpr std::int64_t kCachedFloats = 4096;
  const std::int64_t size = targets[0].size();
  const std::int64_t block = std::max<std::int64_t>(kCachedFloats / grain(), 1) * grain();
  for (std::int64_t begin = 0; begin < size; begin += block) {
    const Range range{begin, std::min(begin + block, size)};
    run_on(frame, range);
    progress(range);
  }
}

}  // namespace harrow::simd::channels
