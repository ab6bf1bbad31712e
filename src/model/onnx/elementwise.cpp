// Lowers the operators that treat each element on its own.

#include <cmath>
#include <limits>

#include "model/onnx/operator.h"

namespace harrow {
namespace {

using Binary = op::Binary::Kind;
using Unary = op::Unary::Kind;

Value apply(const Call& call, Operation operation) {
  return call.build.emit(std::move(operation), {call.input(0)}, call.input(0).shape);
}

Lowering unary(Unary kind) {
  return single([kind](const Call& call) { return apply(call, op::Unary{kind}); });
}

/// Before opset 7, `axis` said where the second operand lines up.
Value second_operand(const Call& call) {
  require(call.attribute("axis") == nullptr, "broadcasting along an axis, as before opset 7");
  return call.input(1);
}

Lowering binary(Binary kind) {
  return single(
      [kind](const Call& call) { return call.build.binary(kind, call.input(0), second_operand(call)); });
}

Value subtract(const Call& call) {
  return call.build.add(call.input(0), call.build.negate(second_operand(call)));
}

/// Combines any number of inputs. A minimum is the `mirrored` maximum.
Lowering variadic(Binary kind, bool mirrored = false) {
  return single([=](const Call& call) {
    const auto oriented = [&](const Value& value) { return mirrored ? call.build.negate(value) : value; };
    Value result = oriented(call.input(0));
    for (size_t i = 1; i < call.inputs.size(); ++i)
      result = call.build.binary(kind, result, oriented(call.input(i)));
    return oriented(result);
  });
}

Value clip(const Call& call) {
  const auto limit = [&](const char* name, size_t position, float none) {
    const Value* value = call.setting(name, position);
    return value != nullptr ? value->as_scalar() : none;
  };
  constexpr float kNone = std::numeric_limits<float>::infinity();
  return apply(call, op::Unary{Unary::kClip, limit("min", 1, -kNone), limit("max", 2, kNone)});
}

Value cast(const Call& call) {
  enum OnnxType : std::uint8_t { kFloat = 1, kInt32 = 6, kInt64 = 7, kDouble = 11 };
  const Value& value = call.input(0);
  const std::int64_t type = call.integer("to", 0);
  if (type == kFloat || type == kDouble)
    return value.constant() ? Value::of(value.shape, *value.as_reals()) : value;
  require((type == kInt32 || type == kInt64) && value.constant(), "a cast that rounds values");
  return Value::of(value.shape, value.as_integers());
}

Value dropout(const Call& call) {
  require(!call.has_input(2) || call.input(2).as_scalar() == 0, "training mode");
  return call.input(0);
}

Value batch_normalization(const Call& call) {
  const Value& x = call.input(0);
  require(call.integer("training_mode", 0) == 0, "training mode");
  Shape by_channel(x.shape.size(), 1);
  by_channel.at(1) = x.shape[1];
  const auto statistic = [&](size_t position) {
    return *call.build.reshape(call.input(position), by_channel).as_reals();
  };
  std::vector<float> scale = statistic(1);
  std::vector<float> shift = statistic(2);
  const std::vector<float> mean = statistic(3);
  const std::vector<float> variance = statistic(4);
  const float epsilon = call.real("epsilon", 1e-5F);
  for (size_t channel = 0; channel < scale.size(); ++channel) {
    scale[channel] /= std::sqrt(variance[channel] + epsilon);
    shift[channel] -= mean[channel] * scale[channel];
  }
  return call.build.add(call.build.multiply(x, Value::of(by_channel, scale)), Value::of(by_channel, shift));
}

}  // namespace

OperatorTable elementwise_operators() {
  return {
      {"Abs", single([](const Call& call) { return apply(call, op::Unary{Unary::kLeakyRelu, -1}); })},
      {"Add", binary(Binary::kAdd)},
      {"BatchNormalization", single(batch_normalization)},
      {"Cast", single(cast)},
      {"Clip", single(clip)},
      {"Cos", unary(Unary::kCos)},
      {"Div", binary(Binary::kDivide)},
      {"Dropout", single(dropout)},
      {"Exp", unary(Unary::kExp)},
      {"Identity", single([](const Call& call) { return call.input(0); })},
      {"LeakyRelu", single([](const Call& call) {
         return apply(call, op::Unary{Unary::kLeakyRelu, call.real("alpha", 0.01F)});
       })},
      {"Log", unary(Unary::kLog)},
      {"Max", variadic(Binary::kMax)},
      {"Min", variadic(Binary::kMax, /*mirrored=*/true)},
      {"Mul", binary(Binary::kMultiply)},
      {"Neg", single([](const Call& call) { return call.build.negate(call.input(0)); })},
      {"Relu", unary(Unary::kRelu)},
      {"Sigmoid", unary(Unary::kSigmoid)},
      {"Sign", single([](const Call& call) { return apply(call, op::Step{}); })},
      {"Sin", unary(Unary::kSin)},
      {"Sqrt", unary(Unary::kSqrt)},
      {"Sub", single(subtract)},
      {"Sum", variadic(Binary::kAdd)},
      {"Tanh", unary(Unary::kTanh)},
  };
}

}  // namespace harrow
