#include "engine/simd/channels/row_steps.h"

#include <algorithm>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/channels/row_steps.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "engine/simd/channels/parts-inl.h"
#include "engine/simd/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::channels::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Of what `term` gives for each Part of a row, in all lanes.
template <typename Term>
HWY_INLINE Vector sum_over(std::int64_t length, const Term& term) {
  Vector sum = splat(0);
  for_parts(length, [&](auto part) HWY_ATTR { sum += part.padded(term(part), 0); });
  return hn::SumOfLanes(kTag, sum);
}

template <typename Term>
HWY_INLINE Vector greatest_over(std::int64_t length, const Term& term) {
  Vector most = splat(-kInfinity);
  for_parts(length, [&](auto part) HWY_ATTR { most = hn::Max(most, part.padded(term(part), -kInfinity)); });
  return hn::MaxOfLanes(kTag, most);
}

HWY_FLATTEN void normalize(const Step& step, const op::Normalize& layer, const Frame& frame, Range range) {
  const std::int64_t length = step.grain();
  const float* scale = layer.scale->data();
  const float* bias = layer.bias->data();
  const Vector share = splat(1 / static_cast<float>(length));
  const bool accumulates = step.accumulates;
  for (std::int64_t at = range.begin; at < range.end; at += length) {
    const float* x = frame.at(step.sources[0]) + at;
    float* target = frame.at(step.targets[0]) + at;
    const Vector mean = share * sum_over(length, [&](auto part) HWY_ATTR { return part.load(x); });
    const Vector squares =
        sum_over(length, [&](auto part) HWY_ATTR { return (part.load(x) - mean) * (part.load(x) - mean); });
    const Vector inverse = splat(1) / hn::Sqrt(hn::MulAdd(squares, share, splat(layer.epsilon)));
    const auto plain = [&](auto part) HWY_ATTR { return (part.load(x) - mean) * inverse; };
    if (step.sources.size() == 1) {
      for_parts(length, [&](auto part) HWY_ATTR {
        part.store(hn::MulAdd(plain(part), part.load(scale), part.load(bias)), target);
      });
      continue;
    }
    const float* gradient = frame.at(step.sources[1]) + at;
    const auto pull = [&](auto part) HWY_ATTR { return part.load(gradient) * part.load(scale); };
    const Vector level = share * sum_over(length, pull);
    const Vector tilt =
        share * sum_over(length, [&](auto part) HWY_ATTR { return pull(part) * plain(part); });
    for_parts(length, [&](auto part) HWY_ATTR {
      part.write(inverse * hn::NegMulAdd(plain(part), tilt, pull(part) - level), target, accumulates);
    });
  }
}

HWY_FLATTEN void soften(const Step& step, float width, const Frame& frame, Range range) {
  const std::int64_t length = step.grain();
  for (std::int64_t at = range.begin; at < range.end; at += length) {
    const float* x = frame.at(step.sources[0]) + at;
    float* y = frame.at(step.targets[0]) + at;
    const Vector highest = greatest_over(length, [&](auto part) HWY_ATTR { return part.load(x); });
    const auto depth = [&](auto part) HWY_ATTR {
      const Vector below = highest - part.load(x);
      return hn::IfThenZeroElse(below > splat(op::Softmax::kMasked), below);
    };
    const Vector coldness = width > 0 ? coldness_of(greatest_over(length, depth), splat(width)) : splat(1);
    const Vector total = sum_over(length, [&](auto part) HWY_ATTR {
      const Vector weight = decay((highest - part.load(x)) * coldness);
      part.store(weight, y);
      return weight;
    });
    const Vector scale = splat(1) / total;
    for_parts(length, [&](auto part) HWY_ATTR { part.store(part.load(y) * scale, y); });
  }
}

HWY_FLATTEN void pass_back_softly(const Step& step, const Frame& frame, Range range) {
  const std::int64_t length = step.grain();
  const bool accumulates = step.accumulates;
  for (std::int64_t at = range.begin; at < range.end; at += length) {
    const float* gradient = frame.at(step.sources[0]) + at;
    const float* y = frame.at(step.sources[1]) + at;
    float* target = frame.at(step.targets[0]) + at;
    const Vector mean =
        sum_over(length, [&](auto part) HWY_ATTR { return part.load(y) * part.load(gradient); });
    const auto is_void = hn::IsNaN(splat(*y));  // all of the row is masked out
    for_parts(length, [&](auto part) HWY_ATTR {
      part.write(hn::IfThenZeroElse(is_void, part.load(y) * (part.load(gradient) - mean)), target,
                 accumulates);
    });
  }
}

HWY_FLATTEN void read_neurons(const float* elements, std::int64_t rows, std::span<float> neurons,
                              NeuronReading reading) {
  const std::int64_t count = std::ssize(neurons);
  const bool peaks = reading == NeuronReading::kPeak && rows > 1;
  std::ranges::fill(neurons, 0);
  Vector least = splat(kInfinity);
  Vector most = splat(-kInfinity);
  for (std::int64_t row = 0; row < rows; ++row, elements += count) {
    for_parts(count, [&](auto part) HWY_ATTR {
      const Vector x = part.load(elements);
      const Vector total = part.load(neurons.data());
      part.store(peaks ? hn::Max(total, hn::Abs(x)) : total + x, neurons.data());
      least = hn::Min(least, part.padded(x, kInfinity));
      most = hn::Max(most, part.padded(x, -kInfinity));
    });
  }
  if (peaks) return;
  const float low = hn::ReduceMin(kTag, least);
  const float high = hn::ReduceMax(kTag, most);
  for (float& value : neurons) {
    value /= static_cast<float>(rows);
    if (reading == NeuronReading::kScaled) value = high > low ? (value - low) / (high - low) : 0;
  }
}

}  // namespace
}  // namespace harrow::simd::channels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd::channels {

HWY_EXPORT(normalize);
HWY_EXPORT(soften);
HWY_EXPORT(pass_back_softly);
HWY_EXPORT(read_neurons);

void Normalization::run_on(const Frame& frame, Range range) const {
  HWY_DYNAMIC_DISPATCH(normalize)(*this, layer_, frame, range);
}

void Softmax::run_on(const Frame& frame, Range range) const {
  HWY_DYNAMIC_DISPATCH(soften)(*this, frame.width(kink_), frame, range);
}

void SoftmaxGradient::run_on(const Frame& frame, Range range) const {
  HWY_DYNAMIC_DISPATCH(pass_back_softly)(*this, frame, range);
}

void NeuronReader::run(const Frame& frame, const Progress& /*progress*/) const {
  const std::span<float> neurons(frame.at(targets[0]), targets[0].size());
  HWY_DYNAMIC_DISPATCH(read_neurons)
  (frame.at(sources[0]), sources[0].size() / targets[0].size(), neurons, frame.reading);
}

}  // namespace harrow::simd::channels
#endif
