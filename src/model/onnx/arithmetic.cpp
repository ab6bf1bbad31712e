// Lowers arithmetic, comparisons, logic and casts.

#include <algorithm>
#include <cmath>
#include <limits>

#include "model/onnx/operator.h"

namespace harrow {
namespace {

using enum op::Unary::Kind;
using Combine = Formula (*)(const Formula&, const Value&);

/// Combines any number of inputs, from the left.
Lowering combination(Combine combine) {
  return single([combine](const Call& call) -> Value {
    require(call.attribute("axis") == nullptr, "broadcasting along an axis, as before opset 7");
    Formula result = call.operand(0);
    for (size_t i = 1; i < call.inputs.size(); ++i) result = combine(result, call.input(i));
    return result;
  });
}

Lowering comparison(op::Step levels) {
  return single(
      [levels](const Call& call) -> Value { return compare(call.operand(0), call.input(1), levels); });
}

Formula add(const Formula& left, const Value& right) {
  return left + right;
}
Formula multiply(const Formula& left, const Value& right) {
  return left * right;
}

Formula divide(const Formula& left, const Value& right) {
  return left->is_integer() && right.is_integer() ? (left / right).apply(kTruncate) : left / right;
}

Formula raise(const Formula& base, const Value& exponent) {
  return base->is_integer() ? as_whole(power(base, exponent).apply(kRound)) : power(base, exponent);
}

Value mean(const Call& call) {
  return Formula(call.build, combination(add)(call)[0]) * (1 / static_cast<float>(call.inputs.size()));
}

Value modulo(const Call& call) {
  const Formula x = call.operand(0);
  const Formula y = call.operand(1);
  const Formula rest = x - (x / y).apply(kTruncate) * y;
  if (call.integer("fmod", 0) != 0) return rest;
  return rest + y * compare(rest * as_whole(y.step(-1, 0, 1)), Value::integer(0), {1, 0, 0});
}

Value cast_to(const Formula& x, ElementType type) {
  if (type == ElementType::kBool) return compare(abs(x), Value::integer(0), {0, 0, 1});
  if (!is_real(type)) return as_whole(x.apply(kTruncate));
  x.build().reserve(x->constant() && !x->reals ? x->shape : Shape{});
  Value real = x->constant() ? Value{.shape = x->shape, .reals = x->as_reals()} : x;
  real.whole = false;
  return real;
}

Value cast(const Call& call) {
  const std::optional<ElementType> type = type_of_onnx_code(call.integer("to", 0));
  if (!type) throw Unsupported(fmt::format("a cast to element type {}", call.integer("to", 0)));
  Value result = cast_to(call.operand(0), *type);
  result.onnx_type = onnx_code(*type);
  return result;
}

Value cast_like(const Call& call) {
  return cast_to(call.operand(0), call.input(1).is_integer() ? ElementType::kInt64 : ElementType::kFloat32);
}

/// NaN is neither below nor above 0, and makes a step take its middle level.
Value is_nan(const Call& call) {
  if (call.has_gaps) return as_whole(abs(call.operand(0) + static_cast<float>(-kMissing)).step(1, 1, 0));
  Value marks = as_whole((abs(call.operand(0)) + 1).step(0, 1, 0));
  marks.marks_nan_of = call.input(0).node;
  return marks;
}

/// Whether it is the softmax of a product with no mask of infinities, and so has no row of NaN.
bool is_finite_attention(const Graph& graph, int node) {
  if (node < 0 || graph.nodes[node].as<op::Softmax>() == nullptr) return false;
  while (true) {
    const Node& operand = graph.nodes[node = graph.nodes[node].operands[0]];
    const auto* affine = operand.as<op::Affine>();
    if (affine != nullptr &&
        !std::ranges::all_of(*affine->shift, [](float shift) { return std::isfinite(shift); }))
      return false;
    if (affine == nullptr && !operand.is_view()) return operand.as<op::MatMul>() != nullptr;
  }
}

/// PyTorch guards each attention against NaN, which would hide it from recognize_layers().
Value select_where(const Call& call) {
  const Value& otherwise = call.input(2);
  const bool guards_in_vain = !otherwise.constant() && call.input(0).marks_nan_of == otherwise.node &&
                              call.input(0).shape == otherwise.shape &&
                              broadcast_shape(call.input(1).shape, otherwise.shape) == otherwise.shape &&
                              is_finite_attention(call.build.graph(), otherwise.node);
  return guards_in_vain ? otherwise : where(call.operand(0), call.input(1), otherwise);
}

Value is_infinite(const Call& call) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  const auto beyond = [&](const char* side, float sign) {
    return (call.operand(0) * (sign / 2) + -kLargest).step(0, 0, call.integer(side, 1) != 0 ? 1 : 0);
  };
  const Formula above = beyond("detect_positive", 1);
  return as_whole(above + beyond("detect_negative", -1));
}

}  // namespace

OperatorTable arithmetic_operators() {
  return {
      {"Add", combination(add)},
      {"And", combination(multiply)},
      {"Cast", single(cast)},
      {"CastLike", single(cast_like)},
      {"Div", combination(divide)},
      {"Equal", single([](const Call& call) -> Value {
         if (call.input(0).constant() && call.input(1).constant())
           return compare(call.operand(0), call.input(1), {0, 1, 0});
         return as_whole(abs(call.operand(0) - call.input(1)).step(1, 1, 0));
       })},
      {"Greater", comparison({0, 0, 1})},
      {"GreaterOrEqual", comparison({0, 1, 1})},
      {"IsInf", single(is_infinite)},
      {"IsNaN", single(is_nan)},
      {"Less", comparison({1, 0, 0})},
      {"LessOrEqual", comparison({1, 1, 0})},
      {"Max", combination(max)},
      {"Mean", single(mean)},
      {"Min", combination(min)},
      {"Mod", single(modulo)},
      {"Mul", combination(multiply)},
      {"Not", single([](const Call& call) -> Value { return -call.operand(0) + Value::integer(1); })},
      {"Or", combination([](const Formula& x, const Value& y) { return x + y - x * y; })},
      {"Pow", combination(raise)},
      {"Sub", combination([](const Formula& x, const Value& y) { return x - y; })},
      {"Sum", combination(add)},
      {"Where", single(select_where)},
      {"Xor",
       combination([](const Formula& x, const Value& y) { return x + y - x * y * Value::integer(2); })},
  };
}

}  // namespace harrow
