// Lowers the operators that ONNX Runtime's optimizer fuses others into.

#include <algorithm>
#include <array>

#include "model/onnx/operator.h"
#include "support/text.h"

namespace harrow {
namespace {

using AttributeValues = std::map<std::string, Attribute>;

Formula plus(const Call& call, const Formula& x, size_t position) {
  return call.has_input(position) ? x + call.input(position) : x;
}

/// The function in the attribute `activation`, if there is one.
Value activated(const Call& call, const Formula& x) {
  const std::string type = call.text("activation", "");
  if (type.empty()) return x;
  AttributeValues given;
  for (const char* name : {"alpha", "beta", "gamma"}) {
    if (const Value* value = call.attribute(std::string("activation_") + name)) given[name] = *value;
  }
  if (const Value* list = call.attribute("activation_params")) {
    const Floats numbers = list->as_reals();
    for (size_t i = 0; i < numbers->size() && i < 2; ++i)
      given[std::array{"alpha", "beta", "min", "max"}[type == "Clip" ? i + 2 : i]] =
          Value::scalar((*numbers)[i]);
  }
  require(type.find('.') == std::string::npos, "the activation {}", excerpt(type));
  return call.as(type, {x}, given);
}

Value fused_convolution(const Call& call) {
  return activated(call,
                   plus(call, call.as("Conv", {call.input(0), call.input(1), call.optional_input(2)}), 3));
}

Value product(const Call& call) {
  const auto operand = [&](size_t position, const std::string& letter) {
    Formula x = call.operand(position);
    if (x->rank() < 2) return x;
    Integers axes = sequence(x->rank());
    if (call.integer("transBatch" + letter, 0) != 0)
      std::rotate(axes.begin(), axes.begin() + 1, axes.end() - 1);
    if (call.integer("trans" + letter, 0) != 0) std::swap(axes.back(), axes.end()[-2]);
    return x.transpose(axes);
  };
  const Formula left = operand(0, "A");
  return matmul(left, operand(1, "B")) * call.real("alpha", 1);
}

Lowering fused_gelu(const char* approximate) {
  return single([approximate](const Call& call) -> Value {
    return call.as("Gelu", {plus(call, call.operand(0), 1)}, {{"approximate", std::string(approximate)}});
  });
}

/// Its last output is the sum before it is normalized. The two before that serve training alone.
Lowering skip_normalization(bool simplified) {
  return [simplified](const Call& call) {
    const Formula sum = plus(call, call.operand(0) + call.input(1), simplified ? 3 : 4);
    const AttributeValues given = {{"epsilon", Value::scalar(call.real("epsilon", 1e-12F))}};
    const Value result =
        simplified ? call.as("RMSNormalization", {sum, call.input(2)}, given)
                   : call.as("LayerNormalization", {sum, call.input(2), call.optional_input(3)}, given);
    return std::vector<Value>{result, {}, {}, sum};
  };
}

/// What is added to the scores. A mask has a length for each sequence, or a 1 for each key that counts.
std::optional<Value> attention_bias(const Call& call, size_t position, std::int64_t keys) {
  if (!call.has_input(position)) return call.optional_input(5);
  Formula mask = call.operand(position);
  const std::int64_t batch = call.input(0).shape.at(0);
  call.build.reserve({keys});
  if (mask->rank() == 1)
    mask = compare(mask.reshape({batch, 1}), Value::of({keys}, sequence(keys)), {0, 0, 1});
  require(mask->rank() == 2 || mask->rank() == 3, "a mask of shape {}", to_string(mask->shape));
  const Formula shut = mask.reshape({batch, 1, mask->rank() == 3 ? mask->shape[1] : 1, keys}).step(1, 1, 0);
  return plus(call, shut * call.real("mask_filter_value", -10000), 5);
}

Value attend(const Call& call, const std::vector<Value>& parts, size_t mask) {
  require(call.integer("do_rotary", 0) == 0 && !call.has_input(6), "rotation, or a past");
  const Value heads = Value::integer(call.integer("num_heads", 0));
  AttributeValues given = {{"q_num_heads", heads},
                           {"kv_num_heads", heads},
                           {"is_causal", Value::integer(call.integer("unidirectional", 0))}};
  if (const float scale = call.real("scale", 0); scale != 0) given["scale"] = Value::scalar(scale);
  return call.as("Attention",
                 {parts[0], parts[1], parts[2], attention_bias(call, mask, parts[1].shape.at(1))}, given);
}

Value self_attention(const Call& call) {
  require(!call.has_input(4), "a past");
  const Formula all = plus(call, matmul(call.operand(0), call.input(1)), 2);
  const Integers sizes = call.integers("qkv_hidden_sizes", Integers(3, all->shape.at(2) / 3));
  std::vector<Value> parts;
  for (std::int64_t start = 0; parts.size() < 3; start += parts.back().shape.back())
    parts.push_back(slice(all, -1, start, sizes.at(parts.size())));
  return attend(call, parts, 3);
}

Value multi_head_attention(const Call& call) {
  std::vector<Value> parts;
  for (std::int64_t start = 0; parts.size() < 3; start += parts.back().shape.back()) {
    const Formula x = call.operand(parts.size());
    require(x->rank() == 3, "packed inputs");
    parts.push_back(call.has_input(3) ? x + slice(call.operand(3), 0, start, x->shape[2]) : x);
  }
  return attend(call, parts, 4);
}

}  // namespace

OperatorTable fused_operators() {
  return {
      {"SimplifiedLayerNormalization",
       single([](const Call& call) -> Value { return call.as("RMSNormalization", call.inputs); })},
      {"com.microsoft.Attention", single(self_attention)},
      {"com.microsoft.BiasGelu", fused_gelu("none")},
      {"com.microsoft.FastGelu", fused_gelu("tanh")},
      {"com.microsoft.FusedConv", single(fused_convolution)},
      {"com.microsoft.FusedGemm",
       single([](const Call& call) { return activated(call, call.as("Gemm", call.inputs)); })},
      {"com.microsoft.FusedMatMul", single(product)},
      {"com.microsoft.Gelu", fused_gelu("none")},
      {"com.microsoft.MultiHeadAttention", single(multi_head_attention)},
      {"com.microsoft.QuickGelu", single([](const Call& call) -> Value {
         return call.as("Swish", call.inputs, {{"alpha", Value::scalar(call.real("alpha", 1.702F))}});
       })},
      {"com.microsoft.SkipLayerNormalization", skip_normalization(/*simplified=*/false)},
      {"com.microsoft.SkipSimplifiedLayerNormalization", skip_normalization(/*simplified=*/true)},
  };
}

}  // namespace harrow
