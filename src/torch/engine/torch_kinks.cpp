#include "torch/engine/torch_kinks.h"

namespace harrow {
namespace {

/// One number for each lane, shaped to broadcast against `like`.
at::Tensor for_each_lane(const at::Tensor& numbers, const at::Tensor& like) {
  if (like.dim() == numbers.dim()) return numbers;
  Shape shape(like.dim(), 1);
  shape[0] = like.size(0);
  return numbers.view(shape);
}

at::Tensor ramp(const at::Tensor& x, const Smoothing& smoothing) {
  return for_each_lane(smoothing.at_zero, x).addcmul(x, for_each_lane(smoothing.steepness, x)).clamp_(0, 1);
}

/// That of sigmoid(scale * x).
at::Tensor logistic_slope(const at::Tensor& x, float scale, const Smoothing& smoothing) {
  const at::Tensor squeeze = for_each_lane(smoothing.width.square().add_(1).rsqrt_().mul_(scale), x);
  const at::Tensor tail = (x * squeeze).abs_().neg_().sigmoid_();
  return tail.addcmul(tail, tail, -1).mul_(squeeze);
}

}  // namespace

std::vector<Smoothing> smoothings_of(const at::Tensor& widths) {
  const std::vector<at::Tensor> own = widths.unbind();
  const std::vector<at::Tensor> steepnesses =
      widths.clamp_min(Kink::kLeastWidth).reciprocal_().mul_(0.5F / Kink::kRamp).unbind();
  const std::vector<at::Tensor> at_zero = widths.sign().mul_(0.5).unbind();
  std::vector<Smoothing> smoothings;
  smoothings.reserve(own.size());
  for (size_t i = 0; i < own.size(); ++i) smoothings.push_back({own[i], steepnesses[i], at_zero[i]});
  return smoothings;
}

at::Tensor smoothed_slope(const op::Unary& function, const at::Tensor& x, const Smoothing& smoothing) {
  using Kind = op::Unary::Kind;
  switch (function.kind) {
    case Kind::kRelu: return ramp(x, smoothing);
    case Kind::kLeakyRelu: return ramp(x, smoothing).mul_(1 - function.first).add_(function.first);
    case Kind::kClip:
      return (1 - ramp(function.first - x, smoothing).add_(ramp(x - function.second, smoothing)))
          .clamp_min_(0);
    case Kind::kSigmoid: return logistic_slope(x, 1, smoothing);
    case Kind::kTanh: return logistic_slope(x, 2, smoothing).mul_(2);
    default: return for_each_lane(smoothing.width.sign(), x);
  }
}

at::Tensor smoothed_slope(const op::Step& levels, const at::Tensor& x, const Smoothing& smoothing) {
  const at::Tensor inverse =
      for_each_lane(smoothing.width.reciprocal().masked_fill_(smoothing.width <= Kink::kLeastWidth, 0), x);
  const at::Tensor root = (x * inverse).square_().mul_(0.5).add_(1);
  return (inverse * ((levels.above - levels.below) / 2) / root.square_()).nan_to_num_(0, 0, 0);
}

at::Tensor shares_of_maximum(const at::Tensor& operands, std::int64_t axis, const Smoothing& smoothing) {
  const at::Tensor weights = (operands - operands.amax({axis}, true))
                                 .mul_(for_each_lane(smoothing.steepness * 2, operands))
                                 .add_(1)
                                 .clamp_min_(0)
                                 .nan_to_num_(0);
  return weights.div_(weights.sum({axis}, true).clamp_min_(1));
}

at::Tensor softened_softmax(const at::Tensor& x, const Smoothing& smoothing) {
  const at::Tensor width = for_each_lane(smoothing.width, x);
  const at::Tensor highest = x.amax({-1}, true);
  const at::Tensor range =
      highest - at::where(x < highest - op::Softmax::kMasked, highest, x).amin({-1}, true);
  return (x / range.div_(Kink::kSoftmaxRange).mul_(width > 0).maximum(width).clamp_min_(1)).softmax(-1);
}

}  // namespace harrow
