#include "engine/simd/channels/activation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/channels/activation.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "engine/simd/channels/parts-inl.h"
#include "engine/simd/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::channels::HWY_NAMESPACE {
namespace {

struct Elements {
  const float* sources;
  float* values;
  /// At most one is not null.
  float* slopes;
  Half* halves;
  std::int64_t count;
};

template <typename Function, typename SlopeOf>
HWY_INLINE void activate_by(const Function& function, const SlopeOf& slope, Elements elements) {
  for_parts(elements.count, [&](auto part) HWY_ATTR {
    const Vector x = part.load(elements.sources);
    const Vector y = apply(function, x);
    part.store(y, elements.values);
    if (elements.slopes != nullptr) part.store(slope(x, y), elements.slopes);
    if (elements.halves != nullptr) part.narrow(slope(x, y), elements.halves);
  });
}

/// With the kind known, the loop has no branch, and value and slope share their arithmetic.
template <op::Unary::Kind Kind>
HWY_FLATTEN void activate_as(const op::Unary& given, float width, Elements elements) {
  const op::Unary function{Kind, given.first, given.second};
  activate_by(function, Slope(function, splat(width)), elements);
}

void activate(const Activation::Function& function, float width, const float* sources, float* values,
              float* slopes, Half* halves, std::int64_t count) {
  using enum op::Unary::Kind;
  const Elements elements{sources, values, slopes, halves, count};
  if (const auto* levels = std::get_if<op::Step>(&function))
    return activate_by(*levels, StepSlope(*levels, splat(width)), elements);
  const auto& unary = std::get<op::Unary>(function);
  switch (unary.kind) {
    case kRelu: return activate_as<kRelu>(unary, width, elements);
    case kLeakyRelu: return activate_as<kLeakyRelu>(unary, width, elements);
    case kClip: return activate_as<kClip>(unary, width, elements);
    case kSigmoid: return activate_as<kSigmoid>(unary, width, elements);
    case kGelu: return activate_as<kGelu>(unary, width, elements);
    case kTanhGelu: return activate_as<kTanhGelu>(unary, width, elements);
    case kSwish: return activate_as<kSwish>(unary, width, elements);
    case kHardSwish: return activate_as<kHardSwish>(unary, width, elements);
    default: return activate_by(unary, Slope(unary, splat(width)), elements);
  }
}

HWY_FLATTEN void apply_slopes(const Step& step, const Frame& frame, Range range) {
  const float* gradient = frame.at(step.sources[0]) + range.begin;
  const float* floats =
      frame.precision == Precision::kExact ? frame.at(step.sources[1]) + range.begin : nullptr;
  const Half* halves = frame.halves_at(step.sources[1]) + range.begin;
  float* target = frame.at(step.targets[0]) + range.begin;
  const bool accumulates = step.accumulates;
  for_parts(range.end - range.begin, [&](auto part) HWY_ATTR {
    const Vector slope = floats == nullptr ? part.widen(halves) : part.load(floats);
    part.write(part.load(gradient) * slope, target, accumulates);
  });
}

}  // namespace
}  // namespace harrow::simd::channels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd::channels {

HWY_EXPORT(activate);
HWY_EXPORT(apply_slopes);

bool Activation::keeps_halves(const Function& function) {
  const auto* unary = std::get_if<op::Unary>(&function);
  return unary != nullptr &&
         (unary->gates() || unary->kind == op::Unary::Kind::kRelu || unary->kind == op::Unary::Kind::kClip);
}

void Activation::run_on(const Frame& frame, Range range) const {
  const auto at = [&](const View& view) { return frame.at(view) + range.begin; };
  const bool halves = keeps_halves(function_) && frame.precision != Precision::kExact;
  HWY_DYNAMIC_DISPATCH(activate)
  (function_, frame.width(kink_), at(sources[0]), at(targets[0]),
   frame.gradients && !halves ? at(targets[1]) : nullptr,
   frame.gradients && halves ? frame.halves_at(targets[1]) + range.begin : nullptr, range.end - range.begin);
}

void HalfSlopes::run_on(const Frame& frame, Range range) const {
  HWY_DYNAMIC_DISPATCH(apply_slopes)(*this, frame, range);
}

}  // namespace harrow::simd::channels
#endif
