// Lowers matrix products and attention.

#include <algorithm>
#include <cmath>
#include <limits>

#include "model/onnx/einsum.h"
#include "model/onnx/operator.h"

namespace harrow {
namespace {

Value gemm(const Call& call) {
  const auto operand = [&](size_t position, const char* transposed) {
    require(call.input(position).rank() == 2, "an operand is no matrix");
    return call.integer(transposed, 0) != 0 ? call.operand(position).transpose({1, 0})
                                            : call.operand(position);
  };
  const Formula left = operand(0, "transA");
  const Formula result = matmul(left, operand(1, "transB")) * call.real("alpha", 1);
  return call.has_input(2) ? result + call.operand(2) * call.real("beta", 1) : result;
}

/// As [batch, head, position, feature]. With three axes, the last holds all heads.
Formula split_heads(const Formula& x, std::int64_t heads) {
  if (x->rank() == 4) return x;
  require(x->rank() == 3 && heads > 0, "an input has neither four axes, nor three and a number of heads");
  return x.reshape({x->shape[0], x->shape[1], heads, x->shape[2] / heads}).transpose({0, 2, 1, 3});
}

Formula join_heads(const Formula& x) {
  return x.transpose({0, 2, 1, 3}).reshape({x->shape[0], x->shape[2], x->shape[1] * x->shape[3]});
}

Formula mask_scores(const Call& call, Formula scores, std::int64_t past) {
  const Value open = Value::scalar(0);
  const Value shut = Value::scalar(-std::numeric_limits<float>::infinity());
  if (call.has_input(3)) {
    const Value& mask = call.input(3);
    require(call.opset < 24 || (mask.rank() > 0 && mask.shape.back() == scores->shape.back()),
            "a mask that is shorter than the keys");
    scores = scores + (mask.is_integer() ? where(call.operand(3), open, shut) : call.operand(3));
  }
  if (call.integer("is_causal", 0) == 0) return scores;
  const Shape& shape = scores->shape;
  const Formula queries = scores.with(Value::of({shape[2], 1}, sequence(shape[2], past)));
  return scores + where(compare(queries, Value::of({shape[3]}, sequence(shape[3])), {0, 1, 1}), open, shut);
}

std::vector<Value> attention(const Call& call) {
  require(!call.has_input(6), "lengths for each sequence");
  const Formula queries = split_heads(call.operand(0), call.integer("q_num_heads", 0));
  const std::int64_t heads = queries->shape[1];
  const auto with_past = [&](size_t position) {
    const Formula present = split_heads(call.operand(position), call.integer("kv_num_heads", 0));
    return call.has_input(position + 3)
               ? present.with(call.build.concatenate({call.input(position + 3), present}, 2))
               : present;
  };
  const auto for_all_heads = [&](const Formula& x) {
    require(x->shape[1] > 0 && heads % x->shape[1] == 0, "the heads do not fall into equal groups");
    Integers picks = sequence(heads);
    for (std::int64_t& head : picks) head /= heads / x->shape[1];
    return x.with(call.build.pick_along(x, 1, picks));
  };
  const Formula keys = with_past(1);
  const Formula values = with_past(2);
  const Formula products = matmul(queries, for_all_heads(keys).transpose({0, 1, 3, 2})) *
                           call.real("scale", 1 / std::sqrt(static_cast<float>(queries->shape[3])));
  const float cap = call.real("softcap", 0);
  const Formula masked = mask_scores(call, products, call.has_input(4) ? call.input(4).shape[2] : 0);
  const Formula capped = cap > 0 ? tanh(masked * (1 / cap)) * cap : masked;
  const Formula weights = softmax(capped, 3);
  const Formula result = matmul(weights, for_all_heads(values));
  const std::vector<Value> stages = {products, masked, capped, weights};
  return {call.input(0).rank() == 3 ? join_heads(result) : result, keys, values,
          stages.at(call.integer("qk_matmul_output_mode", 0))};
}

Value rotary_embedding(const Call& call) {
  Builder& build = call.build;
  const Formula x = split_heads(call.operand(0), call.integer("num_heads", 0));
  const std::int64_t features = x->shape[3];
  const std::int64_t given = call.integer("rotary_embedding_dim", 0);
  const std::int64_t half = (given == 0 ? features : given) / 2;
  require(half > 0 && 2 * half <= features, "more features to rotate than there are");
  const auto table = [&](size_t position) {
    Value angles = call.input(position);
    if (call.has_input(3)) angles = call.as("Gather", {angles, call.input(3)}, {});
    return build.reshape(angles, {angles.shape.at(0), 1, angles.shape.at(1), half});
  };
  const bool interleaved = call.integer("interleaved", 0) != 0;
  const Integers firsts = sequence(half, 0, interleaved ? 2 : 1);
  const Integers seconds = sequence(half, interleaved ? 1 : half, interleaved ? 2 : 1);
  const Formula real = x.with(build.pick_along(x, 3, firsts));
  const Formula imaginary = x.with(build.pick_along(x, 3, seconds));
  const Value cosine = table(1);
  const Value sine = table(2);
  Integers order = sequence(features, 2 * half);
  for (std::int64_t i = 0; i < half; ++i) {
    order[firsts[i]] = i;
    order[seconds[i]] = half + i;
  }
  const Value all =
      build.concatenate({real * cosine - imaginary * sine, real * sine + imaginary * cosine, x}, 3);
  const Formula result = x.with(build.pick_along(all, 3, order));
  return call.input(0).rank() == 3 ? join_heads(result) : result;
}

}  // namespace

OperatorTable linear_operators() {
  return {
      {"Attention", attention},
      {"Einsum", single([](const Call& call) {
         return einsum(call.build, call.text("equation", ""), call.all_inputs());
       })},
      {"Gemm", single(gemm)},
      {"MatMul", single([](const Call& call) -> Value { return matmul(call.operand(0), call.input(1)); })},
      {"RotaryEmbedding", single(rotary_embedding)},
  };
}

}  // namespace harrow
