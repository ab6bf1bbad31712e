#include "engine/simd/channels/pooling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/channels/pooling.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "engine/simd/channels/parts-inl.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::channels::HWY_NAMESPACE {
namespace {

using Taps = std::vector<std::int64_t>;

/// Calls `body` with each output pixel's place in memory, and those of the input pixels in its window.
template <typename Body>
HWY_INLINE void for_windows(const Window& window, const Shape& input, const Shape& output, const Body& body) {
  const auto source = [&](size_t axis, std::int64_t pixel, std::int64_t tap) {
    return pixel * window.stride[axis] + tap * window.dilation[axis] - window.pad_before[axis];
  };
  Taps taps;
  std::int64_t pixel = 0;
  for (std::int64_t line = 0; line < output[0] * output[2]; ++line) {
    const std::int64_t top = line / output[2] * input[2];
    const std::int64_t own = line % output[2];
    for (std::int64_t column = 0; column < output[3]; ++column, pixel += output[1]) {
      taps.clear();
      for (std::int64_t down = 0; down < window.kernel[0]; ++down) {
        const std::int64_t y = source(0, own, down);
        for (std::int64_t across = 0; across < window.kernel[1] && y >= 0 && y < input[2]; ++across) {
          const std::int64_t x = source(1, column, across);
          if (x >= 0 && x < input[3]) taps.push_back(((top + y) * input[3] + x) * input[1]);
        }
      }
      body(pixel, taps);
    }
  }
}

HWY_FLATTEN void pool(const Step& step, const op::Pool& layer, const Frame& frame) {
  const float* x = frame.at(step.sources[0]);
  float* y = frame.at(step.targets[0]);
  const bool sums = layer.kind == op::Pool::Kind::kSum;
  const Shape& input = step.sources[0].shape;
  for_windows(layer.window, input, step.targets[0].shape, [&](std::int64_t pixel, const Taps& taps) HWY_ATTR {
    for_parts(input[1], [&](auto part) HWY_ATTR {
      Vector result = sums ? splat(0) : hn::Neg(hn::Inf(kTag));
      for (const std::int64_t tap : taps)
        result = sums ? result + part.load(x + tap) : hn::Max(result, part.load(x + tap));
      part.store(result, y + pixel);
    });
  });
}

HWY_FLATTEN void unpool(const Step& step, const op::Pool& layer, float width, const Frame& frame) {
  const bool sums = layer.kind == op::Pool::Kind::kSum;
  const float* gradient = frame.at(step.sources[0]);
  const float* x = sums ? nullptr : frame.at(step.sources[1]);
  const float* y = sums ? nullptr : frame.at(step.sources[2]);
  float* target = frame.at(step.targets[0]);
  const Vector steepness = steepness_in_maximum(splat(width));
  const Shape& input = step.targets[0].shape;
  for_windows(layer.window, input, step.sources[0].shape, [&](std::int64_t pixel, const Taps& taps) HWY_ATTR {
    for_parts(input[1], [&](auto part) HWY_ATTR {
      Vector unit = part.load(gradient + pixel);
      if (sums) {
        for (const std::int64_t tap : taps) part.write(unit, target + tap, /*accumulates=*/true);
        return;
      }
      const Vector greatest = part.load(y + pixel);
      const auto weight = [&](std::int64_t tap)
                              HWY_ATTR { return weight_in_maximum(part.load(x + tap), greatest, steepness); };
      Vector total = splat(0);
      for (const std::int64_t tap : taps) total += weight(tap);
      unit /= hn::Max(total, splat(1));
      for (const std::int64_t tap : taps) part.write(unit * weight(tap), target + tap, /*accumulates=*/true);
    });
  });
}

}  // namespace
}  // namespace harrow::simd::channels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd::channels {

HWY_EXPORT(pool);
HWY_EXPORT(unpool);

void Pooling::run(const Frame& frame, const Progress& /*progress*/) const {
  HWY_DYNAMIC_DISPATCH(pool)(*this, layer_, frame);
}

void PoolingGradient::run(const Frame& frame, const Progress& /*progress*/) const {
  HWY_DYNAMIC_DISPATCH(unpool)(*this, layer_, frame.width(kink_), frame);
}

}  // namespace harrow::simd::channels
#endif
