// Lowers the operators of a model that ONNX Runtime has saved with all optimizations. They hold channels in
// blocks, as wide as the processor's vectors. Here values keep their plain order, with the channels that pad
// them.

#include "model/onnx/operator.h"

namespace harrow {
namespace {

/// The file does not say, and runs rightly only where this is what it was.
std::int64_t block_size() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512f") ? 16 : 8;
#else
  return 16;
#endif
}

Value reorder_input(const Call& call) {
  const Formula x =
      call.integer("channels_last", 0) != 0 ? call.operand(0).transpose({0, 3, 1, 2}) : call.operand(0);
  Integers picks = sequence(x->shape.at(1));
  picks.resize((picks.size() + block_size() - 1) / block_size() * block_size(), -1);
  return call.build.pick_along(x, 1, picks);
}

Value reorder_output(const Call& call) {
  const Formula x = slice(call.operand(0), 1, 0, call.integer("channels", 0));
  return call.integer("channels_last", 0) != 0 ? x.transpose({0, 2, 3, 1}) : x;
}

/// The weights have their outputs in blocks, and their inputs too unless those are few.
Value blocked_convolution(const Call& call) {
  const Formula weights = call.operand(1);
  const std::int64_t block = block_size();
  const std::int64_t inner = weights->shape.at(1) < block ? 1 : block;
  const Shape blocked = {weights->shape[0] / block, weights->shape[1] / inner,
                         element_count(part_of(weights->shape, 2)), inner, block};
  std::vector<std::optional<Value>> operands = call.inputs;
  operands[1] = weights.reshape(blocked).transpose({0, 4, 1, 3, 2}).reshape(weights->shape);
  return call.as("com.microsoft.FusedConv", operands);
}

Lowering unblocked(const char* type) {
  return single([type](const Call& call) -> Value { return call.as(type, call.inputs); });
}

}  // namespace

OperatorTable blocked_operators() {
  return {
      {"com.microsoft.nchwc.AveragePool", unblocked("AveragePool")},
      {"com.microsoft.nchwc.Conv", single(blocked_convolution)},
      {"com.microsoft.nchwc.GlobalAveragePool", unblocked("GlobalAveragePool")},
      {"com.microsoft.nchwc.GlobalMaxPool", unblocked("GlobalMaxPool")},
      {"com.microsoft.nchwc.MaxPool", unblocked("MaxPool")},
      {"com.microsoft.nchwc.ReorderInput", single(reorder_input)},
      {"com.microsoft.nchwc.ReorderOutput", single(reorder_output)},
  };
}

}  // namespace harrow
