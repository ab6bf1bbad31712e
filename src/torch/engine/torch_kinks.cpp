#include "torch/engine/torch_kinks.h"

#include "torch/engine/fusion.h"

namespace harrow {
namespace {

static_assert(kLeastReach == Kink::kLeastWidth);

// The value comes first, so that its gradient lies in memory as it does.
HARROW_FUSION(
    kThroughCorner, (float x, float gradient, float width, float reach, float leak) {
      return gradient * (leak + (1 - leak) * ramp(x, reach * width));
    });

HARROW_FUSION(
    kThroughClip, (float x, float gradient, float width, float reach, float low, float high) {
      return gradient * at_least(1 - ramp(low - x, reach * width) - ramp(x - high, reach * width), 0);
    });

/// Of scale * sigmoid(scale * x).
HARROW_FUSION(
    kThroughLogistic, (float x, float gradient, float width, float scale) {
      const float squeeze = scale / sqrtf(1 + width * width);
      const float tail = 1 / (1 + expf(fabsf(x * squeeze)));
      return gradient * (scale * squeeze * tail * (1 - tail));
    });

HARROW_FUSION(
    kThroughStep, (float x, float gradient, float width, float least_width, float height) {
      const float inverse = width > least_width ? 1 / width : 0;
      const float root = 1 + (x * inverse) * (x * inverse) / 2;
      return gradient * finite_or_zero(inverse * height / 2 / (root * root));
    });

HARROW_FUSION(kStraightThrough, (float gradient, float width) { return gradient * sign_of(width); });

HARROW_FUSION(
    kWeightInMaximum, (float x, float maximum, float width, float reach) {
      return weight_in_maximum(x, maximum, reach * width);
    });

HARROW_FUSION(
    kShare, (float weight, float sum, float gradient) { return weight / at_least(sum, 1) * gradient; });

}  // namespace

at::Tensor for_each_lane(const at::Tensor& numbers, const at::Tensor& like) {
  if (like.dim() == numbers.dim()) return numbers;
  Shape shape(like.dim(), 1);
  shape[0] = like.size(0);
  return numbers.view(shape);
}

at::Tensor pass_back_smoothly(const op::Unary& function, const at::Tensor& gradient, const at::Tensor& x,
                              const Smoothing& smoothing) {
  using Kind = op::Unary::Kind;
  const at::Tensor width = for_each_lane(smoothing.width, x);
  switch (function.kind) {
    case Kind::kLeakyRelu: return fused(kThroughCorner, {x, gradient, width}, {Kink::kRamp, function.first});
    case Kind::kClip:
      return fused(kThroughClip, {x, gradient, width}, {Kink::kRamp, function.first, function.second});
    case Kind::kSigmoid: return fused(kThroughLogistic, {x, gradient, width}, {1});
    case Kind::kTanh: return fused(kThroughLogistic, {x, gradient, width}, {2});
    default: return fused(kStraightThrough, {gradient, width});
  }
}

at::Tensor pass_back_smoothly(const op::Step& levels, const at::Tensor& gradient, const at::Tensor& x,
                              const Smoothing& smoothing) {
  return fused(kThroughStep, {x, gradient, for_each_lane(smoothing.width, x)},
               {Kink::kLeastWidth, levels.above - levels.below});
}

at::Tensor share_among(const at::Tensor& operands, at::IntArrayRef axes, const at::Tensor& maxima,
                       const at::Tensor& gradient, const Smoothing& smoothing) {
  const at::Tensor weights =
      fused(kWeightInMaximum, {operands, maxima, for_each_lane(smoothing.width, operands)}, {Kink::kRamp});
  return fused(kShare, {weights, weights.sum(axes, true), gradient});
}

at::Tensor softened_softmax(const at::Tensor& x, const Smoothing& smoothing) {
  const at::Tensor width = for_each_lane(smoothing.width, x);
  const at::Tensor highest = x.amax({-1}, true);
  const at::Tensor range =
      highest - at::where(x < highest - op::Softmax::kMasked, highest, x).amin({-1}, true);
  return (x / range.div_(Kink::kSoftmaxRange).mul_(width > 0).maximum(width).clamp_min_(1)).softmax(-1);
}

}  // namespace harrow
