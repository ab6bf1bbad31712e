// Lowers quantized operators to the real ones that they stand for, with a rounding wherever they have one.
// The search passes its gradient straight through those.

#include <onnx-ml.pb.h>

#include <algorithm>
#include <limits>

#include "model/onnx/operator.h"

namespace harrow {
namespace {

using enum op::Unary::Kind;

constexpr float kByte = 255;

std::pair<float, float> limits_of(std::int64_t type) {
  switch (type) {
    case onnx::TensorProto::UINT4: return {0, 15};
    case onnx::TensorProto::INT4: return {-8, 7};
    case onnx::TensorProto::UINT8: return {0, kByte};
    case onnx::TensorProto::INT8: return {-128, 127};
    case onnx::TensorProto::UINT16: return {0, 65535};
    case onnx::TensorProto::INT16: return {-32768, 32767};
    default: throw Unsupported(fmt::format("quantizing to element type {}", type));
  }
}

/// Input `position`, which has one number in all, for each entry of `axis`, or for each block of them, shaped
/// to broadcast against `x`. A missing one is 0.
Formula setting_for(const Call& call, size_t position, const Value& x, std::int64_t axis) {
  if (!call.has_input(position)) return {call.build, Value::scalar(0)};
  Formula setting = call.operand(position);
  if (setting->size() == 1) return setting.reshape({});
  const size_t along = normalize_axis(axis, x.rank());
  if (const std::int64_t block = call.integer("block_size", 0); block > 0) {
    Integers picks = sequence(x.shape[along]);
    for (std::int64_t& pick : picks) pick /= block;
    require(setting->rank() == x.rank() && !picks.empty() && picks.back() < setting->shape[along],
            "too few blocks");
    return setting.with(call.build.pick_along(setting, along, picks));
  }
  if (setting->rank() > 1) return setting;
  Shape shape(x.shape.size() - along, 1);
  shape[0] = setting->size();
  return setting.reshape(shape);
}

/// Input `position` less the zero point at `zero`.
Formula centred(const Call& call, size_t position, size_t zero, std::int64_t axis) {
  return call.operand(position) - setting_for(call, zero, call.input(position), axis);
}

/// Input `position`, whose scale and zero point follow it.
Formula real(const Call& call, size_t position, std::int64_t axis = 1) {
  return centred(call, position, position + 2, axis) *
         setting_for(call, position + 1, call.input(position), axis);
}

/// With the scale at input `position`, and the zero point after it. Without that, the type is `usual`.
Value quantized(const Call& call, const Formula& x, size_t position, std::int64_t usual,
                std::int64_t axis = 1) {
  const std::int64_t type = call.has_input(position + 1) ? call.input(position + 1).onnx_type : usual;
  const auto [low, high] = limits_of(type);
  const Formula levels = x / setting_for(call, position, x, axis);
  const Formula zero = setting_for(call, position + 1, x, axis);
  // The clip is often the layer's ReLU too, and is smoothed best before the rounding.
  Value result = as_whole(
      zero->constant() && zero->size() == 1
          ? levels.apply(kClip, low - zero->as_scalar(), high - zero->as_scalar()).apply(kRound) + zero
          : (levels.apply(kRound) + zero).apply(kClip, low, high));
  result.onnx_type = type;
  return result;
}

Value quantize(const Call& call) {
  const std::int64_t type = call.integer("output_dtype", 0);
  return quantized(call, call.operand(0), 1, type == 0 ? onnx_code(ElementType::kUint8) : type,
                   call.integer("axis", 1));
}

/// The levels, their scale and their zero point.
std::vector<Value> quantize_dynamically(const Formula& x) {
  const Integers axes = sequence(x->rank());
  const Formula above = reduce(Reduction::kMax, x, axes).reshape({}).apply(kRelu);
  const Formula below = reduce(Reduction::kMax, -x, axes).reshape({}).apply(kRelu);
  constexpr float kLeast = 1e-18F;  // so that its square, in a gradient, is not 0
  const Formula scale =
      ((above + below) * (1 / kByte)).apply(kClip, kLeast, std::numeric_limits<float>::infinity());
  const Formula zero = (below / scale).apply(kRound);
  std::vector<Value> parts = {
      as_whole(
          ((x / scale).apply(kRound) + zero).apply(kClip, -std::numeric_limits<float>::infinity(), kByte)),
      scale, as_whole(zero)};
  parts[0].onnx_type = parts[2].onnx_type = onnx::TensorProto::UINT8;
  return parts;
}

Formula dynamically_rounded(const Formula& x) {
  const std::vector<Value> parts = quantize_dynamically(x);
  return (x.with(parts[0]) - parts[2]) * parts[1];
}

/// Applies `layer`, which takes its channels first, to a value that may have them last.
Formula in_layout(const Call& call, const Formula& x, bool channels_last,
                  const std::function<Formula(const Formula&)>& layer) {
  if (call.integer("channels_last", channels_last ? 1 : 0) == 0) return layer(x);
  require(x->rank() > 2, "an input without spatial axes");
  const Formula result = layer(x.transpose(joined({0, x->rank() - 1}, sequence(x->rank() - 2, 1))));
  return result.transpose(joined(joined({0}, sequence(x->rank() - 2, 2)), {1}));
}

Value quantized_convolution(const Call& call) {
  std::optional<Value> bias;
  if (call.has_input(8)) bias = call.operand(8) * call.operand(1).reshape({}) * call.input(4);
  const auto layer = [&](const Formula& x) { return call.as("Conv", {x, real(call, 3, 0), bias}); };
  return quantized(call, in_layout(call, real(call, 0), /*channels_last=*/false, layer), 6, 0);
}

/// For an operator of ONNX Runtime's that has the attributes of the real one called `type`.
Lowering one_operand(const char* type) {
  return single([type](const Call& call) {
    const auto layer = [&](const Formula& x) { return call.as(type, {x}); };
    return quantized(call, in_layout(call, real(call, 0), /*channels_last=*/false, layer), 3,
                     call.input(0).onnx_type);
  });
}

Lowering two_operands(const char* type) {
  return single([type](const Call& call) {
    return quantized(call, call.as(type, {real(call, 0), real(call, 3)}), 6, call.input(0).onnx_type);
  });
}

Value quantized_concat(const Call& call) {
  std::vector<std::optional<Value>> parts;
  for (size_t position = 2; position < call.inputs.size(); position += 3)
    parts.emplace_back(real(call, position));
  return quantized(call, call.as("Concat", parts), 0, 0);
}

Value quantized_gemm(const Call& call) {
  Formula result = call.as("Gemm", {real(call, 0), real(call, 3, call.integer("transB", 0) != 0 ? 0 : 1)});
  if (call.has_input(6))
    result = result + call.operand(6) * call.input(1) * call.input(4) * call.real("alpha", 1);
  return call.has_input(7) ? quantized(call, result, 7, 0) : result;
}

Value softmax_of_levels(const Call& call) {
  Call own = call;
  own.opset = call.integer("opset", call.opset);
  own.attributes.try_emplace("axis", Value::integer(-1));
  return quantized(call, own.as("Softmax", {real(call, 0)}), 3, 0);
}

Value plus_bias(const Call& call, const Formula& x, size_t position) {
  return call.has_input(position) ? x + call.input(position) : x;
}

Value product_to_float(const Call& call) {
  const Formula weights = centred(call, 1, 5, -1) * call.input(3);
  return plus_bias(call, matmul(centred(call, 0, 4, -2) * call.input(2), weights), 6);
}

/// Weights of 4 or 8 bits, packed by output and then by block.
Value product_in_blocks(const Call& call) {
  const std::int64_t bits = call.integer("bits", 4);
  const std::int64_t outputs = call.integer("N", 0);
  const std::int64_t block = call.integer("block_size", 0);
  require((bits == 4 || bits == 8) && outputs > 0 && block > 0 && !call.has_input(4), "its packing");
  const std::int64_t blocks = call.input(2).size() / outputs;
  const auto unpacked = [&](size_t position) {
    const Integers bytes = call.input(position).as_integers();
    const Integers levels = bits == 4 ? nibbles_of(bytes) : bytes;
    return Formula(call.build, Value::of({outputs, std::ssize(levels) / outputs}, levels));
  };
  Formula zero(call.build, Value::integer(std::int64_t{1} << (bits - 1)));
  if (call.has_input(3))
    zero = (call.input(3).is_integer() ? slice(unpacked(3), 1, 0, blocks) : call.operand(3))
               .reshape({outputs, blocks, 1});
  const Formula weights =
      (unpacked(1).reshape({outputs, blocks, block}) - zero) * call.operand(2).reshape({outputs, blocks, 1});
  const Formula used = slice(weights.reshape({outputs, blocks * block}), 1, 0, call.integer("K", 0));
  return plus_bias(call, matmul(call.operand(0), used.transpose({1, 0})), 5);
}

/// Its weights are [directions, inputs, gates]. The rounding of its inputs and states is left out.
std::vector<Value> lstm(const Call& call) {
  Call plain = call;
  for (const size_t weights : {1, 2}) {
    const auto setting = [&](size_t position) {
      const Formula given = call.operand(position);
      return given.reshape({given->shape.at(0), 1, given->rank() > 1 ? given->shape[1] : 1});
    };
    plain.inputs.at(weights) =
        ((call.operand(weights) - setting(7 + 2 * weights)) * setting(6 + 2 * weights)).transpose({0, 2, 1});
  }
  return operator_table().at("LSTM")(plain);
}

}  // namespace

OperatorTable quantized_operators() {
  const Lowering dequantize =
      single([](const Call& call) -> Value { return real(call, 0, call.integer("axis", 1)); });
  return {
      {"ConvInteger", single([](const Call& call) -> Value {
         return call.as("Conv", {centred(call, 0, 2, 1), centred(call, 1, 3, 0)});
       })},
      {"DequantizeLinear", dequantize},
      {"DynamicQuantizeLinear", [](const Call& call) { return quantize_dynamically(call.operand(0)); }},
      {"MatMulInteger", single([](const Call& call) -> Value {
         return matmul(centred(call, 0, 2, -2), centred(call, 1, 3, -1));
       })},
      {"QLinearConv", single(quantized_convolution)},
      {"QLinearMatMul", single([](const Call& call) {
         return quantized(call, matmul(real(call, 0, -2), real(call, 3, -1)), 6, 0, -2);
       })},
      {"QuantizeLinear", single(quantize)},
      {"com.microsoft.DequantizeLinear", dequantize},
      {"com.microsoft.DynamicQuantizeLSTM", lstm},
      {"com.microsoft.DynamicQuantizeMatMul", single([](const Call& call) {
         return plus_bias(call, matmul(dynamically_rounded(call.operand(0)), real(call, 1, -1)), 4);
       })},
      {"com.microsoft.MatMulIntegerToFloat", single(product_to_float)},
      {"com.microsoft.MatMulNBits", single(product_in_blocks)},
      {"com.microsoft.NhwcMaxPool", single([](const Call& call) -> Value {
         return in_layout(call, call.operand(0), /*channels_last=*/true,
                          [&](const Formula& x) { return call.as("MaxPool", {x}); });
       })},
      {"com.microsoft.QGemm", single(quantized_gemm)},
      {"com.microsoft.QLinearAdd", two_operands("Add")},
      {"com.microsoft.QLinearAveragePool", one_operand("AveragePool")},
      {"com.microsoft.QLinearConcat", single(quantized_concat)},
      {"com.microsoft.QLinearConv", single(quantized_convolution)},
      {"com.microsoft.QLinearGlobalAveragePool", one_operand("GlobalAveragePool")},
      {"com.microsoft.QLinearLeakyRelu", one_operand("LeakyRelu")},
      {"com.microsoft.QLinearMul", two_operands("Mul")},
      {"com.microsoft.QLinearSigmoid", one_operand("Sigmoid")},
      {"com.microsoft.QLinearSoftmax", single(softmax_of_levels)},
      {"com.microsoft.QuantizeLinear", single(quantize)},
  };
}

}  // namespace harrow
