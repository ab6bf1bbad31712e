// Lowers the functions of one element.

#include <cmath>
#include <limits>
#include <numbers>

#include "model/onnx/operator.h"

namespace harrow {
namespace {

using enum op::Unary::Kind;

constexpr float kUnlimited = std::numeric_limits<float>::infinity();
constexpr float kPi = std::numbers::pi_v<float>;

Lowering function(Formula (*of)(const Formula&)) {
  return single([of](const Call& call) -> Value { return of(call.operand(0)); });
}

Lowering function(op::Unary::Kind kind) {
  return single([kind](const Call& call) -> Value { return call.operand(0).apply(kind); });
}

/// For a function that has an attribute `alpha`.
Lowering function(float usual_alpha, Formula (*of)(const Formula&, float)) {
  return single(
      [=](const Call& call) -> Value { return of(call.operand(0), call.real("alpha", usual_alpha)); });
}

Formula elu(const Formula& x, float alpha) {
  return x.apply(kRelu) + (exp(x.apply(kClip, -kUnlimited, 0)) + -1) * alpha;
}
Formula softplus(const Formula& x) {
  return x.apply(kRelu) + log(exp(-abs(x)) + 1);
}
Formula hard_sigmoid(const Formula& x, float alpha, float beta) {
  return (x * alpha + beta).apply(kClip, 0, 1);
}
Formula asin(const Formula& x) {
  return (x / sqrt(-x * x + 1)).apply(kAtan);
}
Formula asinh(const Formula& x) {
  return where(x.step(0, 1, 1), log(abs(x) + sqrt(x * x + 1)), -log(abs(x) + sqrt(x * x + 1)));
}

Value clip(const Call& call) {
  const Value* low = call.setting("min", 1);
  const Value* high = call.setting("max", 2);
  Formula x = call.operand(0);
  const auto plain = [](const Value* limit) { return limit == nullptr || limit->constant(); };
  if (plain(low) && plain(high) && !x->constant()) {
    return x.apply(kClip, low != nullptr ? low->as_scalar() : -kUnlimited,
                   high != nullptr ? high->as_scalar() : kUnlimited);
  }
  if (low != nullptr) x = max(x, *low);
  return high != nullptr ? min(x, *high) : x;
}

Value gelu(const Call& call) {
  return call.operand(0).apply(call.text("approximate", "none") == "tanh" ? kTanhGelu : kGelu);
}

Value parametric_relu(const Call& call) {
  const Formula x = call.operand(0);
  if (call.input(1).constant() && call.input(1).size() == 1)
    return x.apply(kLeakyRelu, call.input(1).as_scalar());
  return x.apply(kRelu) + x.apply(kClip, -kUnlimited, 0) * call.input(1);
}

Value selu(const Call& call) {
  return elu(call.operand(0), call.real("alpha", 1.67326319F)) * call.real("gamma", 1.05070102F);
}

Value shrink(const Call& call) {
  const Formula x = call.operand(0);
  return (x - x.step(-1, 0, 1) * call.real("bias", 0)) * (abs(x) + -call.real("lambd", 0.5F)).step(0, 0, 1);
}

Value sign(const Call& call) {
  const Formula signs = call.operand(0).step(-1, 0, 1);
  return call.input(0).is_integer() ? as_whole(signs) : signs;
}

}  // namespace

OperatorTable activation_operators() {
  return {
      {"Abs", function(abs)},
      {"Acos", function([](const Formula& x) { return -asin(x) + kPi / 2; })},
      {"Acosh", function([](const Formula& x) { return log(x + sqrt(x * x + -1)); })},
      {"Asin", function(asin)},
      {"Asinh", function(asinh)},
      {"Atan", function(kAtan)},
      {"Atanh", function([](const Formula& x) { return log((x + 1) / (-x + 1)) * 0.5F; })},
      {"Ceil", function([](const Formula& x) { return -(-x).apply(kFloor); })},
      {"Celu", function(1, [](const Formula& x, float alpha) { return elu(x * (1 / alpha), 1) * alpha; })},
      {"Clip", single(clip)},
      {"Cos", function(kCos)},
      {"Cosh", function([](const Formula& x) { return (exp(x) + exp(-x)) * 0.5F; })},
      {"Elu", function(1, elu)},
      {"Erf", function(kErf)},
      {"Exp", function(kExp)},
      {"Floor", function(kFloor)},
      {"Gelu", single(gelu)},
      {"HardSigmoid", single([](const Call& call) -> Value {
         return hard_sigmoid(call.operand(0), call.real("alpha", 0.2F), call.real("beta", 0.5F));
       })},
      {"HardSwish", function(kHardSwish)},
      {"LeakyRelu",
       function(0.01F, [](const Formula& x, float alpha) { return x.apply(kLeakyRelu, alpha); })},
      {"Log", function(kLog)},
      {"Mish", function([](const Formula& x) { return x * tanh(softplus(x)); })},
      {"Neg", function([](const Formula& x) { return -x; })},
      {"PRelu", single(parametric_relu)},
      {"Reciprocal", function([](const Formula& x) { return x.with(Value::scalar(1)) / x; })},
      {"Relu", function(kRelu)},
      {"Round", function(kRound)},
      {"Selu", single(selu)},
      {"Shrink", single(shrink)},
      {"Sigmoid", function(kSigmoid)},
      {"Sign", single(sign)},
      {"Sin", function(kSin)},
      {"Sinh", function([](const Formula& x) { return (exp(x) - exp(-x)) * 0.5F; })},
      {"Softplus", function(softplus)},
      {"Softsign", function([](const Formula& x) { return x / (abs(x) + 1); })},
      {"Sqrt", function(kSqrt)},
      {"Swish", function(1, [](const Formula& x, float alpha) { return x * (x * alpha).apply(kSigmoid); })},
      {"Tan", function([](const Formula& x) { return x.apply(kSin) / x.apply(kCos); })},
      {"Tanh", function(kTanh)},
      {"ThresholdedRelu",
       function(1, [](const Formula& x, float alpha) { return x * (x + -alpha).step(0, 0, 1); })},
  };
}

}  // namespace harrow
