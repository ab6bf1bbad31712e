// The operations that take each element alone.

#include <cmath>
#include <numbers>

#include "torch/engine/fusion.h"
#include "torch/engine/torch_operations.h"

namespace harrow {
namespace {

using Function = op::Unary::Kind;

HARROW_FUSION(
    kRectified, (float x, float addend, float bias, float width, float reach, float whole) {
      const float sum = x + addend + bias;
      return Both{at_least(sum, 0), whole * ramp(sum, reach * width)};
    });

HARROW_FUSION(
    kThroughSlope, (float gradient, float addend, float slope, float unit) {
      return slope > 0 ? (gradient + addend) * (slope * unit) : 0;
    });

const char* approximation_of(Function kind) {
  return kind == Function::kTanhGelu ? "tanh" : "none";
}

at::Tensor values_of(const op::Unary& function, const at::Tensor& x) {
  switch (function.kind) {
    case Function::kRelu:
    case Function::kLeakyRelu: return at::leaky_relu(x, function.first);
    case Function::kClip: return x.clamp(function.first, function.second);
    case Function::kSigmoid: return x.sigmoid();
    case Function::kTanh: return x.tanh();
    case Function::kExp: return x.exp();
    case Function::kLog: return x.log();
    case Function::kSqrt: return x.sqrt();
    case Function::kSin: return x.sin();
    case Function::kCos: return x.cos();
    case Function::kAtan: return x.atan();
    case Function::kErf: return x.erf();
    case Function::kGelu:
    case Function::kTanhGelu: return at::gelu(x, approximation_of(function.kind));
    case Function::kSwish: return at::silu(x);
    case Function::kHardSwish: return at::hardswish(x);
    case Function::kFloor: return x.floor();
    case Function::kTruncate: return x.trunc();
    case Function::kRound: break;
  }
  return x.round();
}

at::Tensor product_of(const at::Tensor& left, const at::Tensor& right) {
  return is_spare(left) ? left.mul_(right) : left * right;
}

/// Undefined for a function that bends or rounds.
at::Tensor slope_of(const op::Unary& function, const at::Tensor& x) {
  switch (function.kind) {
    case Function::kExp: return x.exp();
    case Function::kLog: return x.reciprocal();
    case Function::kSqrt: return x.rsqrt().mul_(0.5);
    case Function::kSin: return x.cos();
    case Function::kCos: return x.sin().neg_();
    case Function::kAtan: return x.square().add_(1).reciprocal_();
    case Function::kErf: return x.square().neg_().exp_().mul_(2 * std::numbers::inv_sqrtpi);
    default: return {};
  }
}

at::Tensor pass_through(const op::Unary& function, const at::Tensor& gradient, const at::Tensor& x,
                        const Smoothing& smoothing) {
  if (function.kind == Function::kSwish) return at::silu_backward(gradient, x);
  if (function.kind == Function::kHardSwish) return at::hardswish_backward(gradient, x);
  if (function.gates()) return at::gelu_backward(gradient, x, approximation_of(function.kind));
  if (function.kind == Function::kClip && smoothing.is_sharp) {  // a value on a limit keeps its slope
    return at::hardtanh_backward(gradient, x, std::nextafter(function.first, -INFINITY),
                                 std::nextafter(function.second, INFINITY));
  }
  const at::Tensor slope = slope_of(function, x);
  return slope.defined() ? product_of(gradient, slope) : pass_back_smoothly(function, gradient, x, smoothing);
}

/// It takes the sum and the bias before it in its stride, and keeps only its slopes for the way back. A byte
/// holds one where that is exact, or where the pass is coarse anyway.
NodeResult rectify(const NodeCall& call) {
  constexpr float kWhole = 128;
  const at::Tensor& x = call.operands[0];
  const at::Tensor y = is_spare(x) ? x : at::empty_like(x);
  const bool is_sharp = call.smoothing.is_sharp;
  const at::ScalarType type = is_sharp || x.scalar_type() != at::kFloat ? at::kByte : at::kFloat;
  const at::Tensor slopes = call.passes_back ? at::empty_like(y, type) : at::Tensor();
  const at::Tensor width =
      call.passes_back && !is_sharp ? for_each_lane(call.smoothing.width, x) : at::Tensor();
  fused_into(y, slopes, kRectified,
             {x, call.addend, call.constants.empty() ? at::Tensor() : call.constants[0], width},
             {Kink::kRamp, kWhole});
  return {.value = y, .pass_back_adding = [slopes](const at::Tensor& gradient, const at::Tensor& addend) {
            const bool serves = is_spare(gradient) && gradient.strides() == slopes.strides();
            const at::Tensor result = serves ? gradient : at::empty_like(slopes, gradient.scalar_type());
            fused_into(result, {}, kThroughSlope, {gradient, addend, slopes}, {1 / kWhole});
            return result;
          }};
}

NodeResult multiply(const NodeCall& call) {
  const at::Tensor left = call.wants_gradient[1] ? call.operands[0] : at::Tensor();
  const at::Tensor right = call.wants_gradient[0] ? call.operands[1] : at::Tensor();
  return {product_of(call.operands[0], call.operands[1]), [=](const at::Tensor& gradient) {
            const at::Tensor to_right = left.defined() ? gradient * left : left;
            return Tensors{right.defined() ? product_of(gradient, right) : right, to_right};
          }};
}

}  // namespace

NodeResult run(const op::Affine& /*affine*/, const NodeCall& call) {
  const at::Tensor& x = call.operands[0];
  const at::Tensor& scale = call.constants[0];
  const at::Tensor& shift = call.constants[1];
  const PassBack pass_back = [scale](const at::Tensor& gradient) {
    return Tensors{scale.defined() ? product_of(gradient, scale) : gradient};
  };
  if (!shift.defined()) return {scale.defined() ? product_of(x, scale) : x, pass_back};
  if (!scale.defined()) return {is_spare(x) ? x.add_(shift) : x + shift, pass_back};
  return {shift.addcmul(x, scale), pass_back};
}

NodeResult run(const op::Unary& function, const NodeCall& call) {
  const at::Tensor& x = call.operands[0];
  if (function.kind == Function::kRelu) return rectify(call);
  return {values_of(function, x), [function, x, smoothing = call.smoothing](const at::Tensor& gradient) {
            return Tensors{pass_through(function, gradient, x, smoothing)};
          }};
}

NodeResult run(const op::Step& levels, const NodeCall& call) {
  const at::Tensor& x = call.operands[0];
  return {at::where(x > 0, levels.above, levels.at_zero).masked_fill_(x < 0, levels.below).to(x.dtype()),
          [levels, x, smoothing = call.smoothing](const at::Tensor& gradient) {
            return Tensors{pass_back_smoothly(levels, gradient, x, smoothing)};
          }};
}

NodeResult run(const op::Binary& binary, const NodeCall& call) {
  using Kind = op::Binary::Kind;
  const at::Tensor& left = call.operands[0];
  const at::Tensor& right = call.operands[1];
  switch (binary.kind) {
    case Kind::kAdd: return {sum_of(left, right), to_both};
    case Kind::kMultiply: return multiply(call);
    case Kind::kDivide: {
      const at::Tensor quotient = left / right;
      return {quotient, [right, quotient](const at::Tensor& gradient) {
                const at::Tensor to_left = gradient / right;
                return Tensors{to_left, (to_left * quotient).neg_()};
              }};
    }
    case Kind::kMask: {
      const at::Tensor removed = right == 0;
      return {left.masked_fill(removed, 0), [left, removed](const at::Tensor& gradient) {
                return Tensors{gradient.masked_fill(removed, 0), gradient * left.nan_to_num(0, 0, 0)};
              }};
    }
    case Kind::kMax: break;
  }
  const at::Tensor maxima = left.maximum(right);
  return {maxima, [left, right, maxima, smoothing = call.smoothing](const at::Tensor& gradient) {
            return share_among(at::stack({left, right}, 1), {1}, maxima.unsqueeze(1), gradient.unsqueeze(1),
                               smoothing)
                .unbind(1);
          }};
}

}  // namespace harrow
