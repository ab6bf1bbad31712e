#include "diff/cases/blueprints.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "support/shuffle.h"

namespace harrow::diff {
namespace {

std::int64_t rank_of(const Shape& shape) {
  return std::ssize(shape);
}

/// Sets it half of the time, so that defaults are tested too.
void maybe(Layer& layer, const char* name, Attribute value, Draft& draft) {
  if (draft.random.chance(0.5F)) layer.attributes[name] = std::move(value);
}

Shape list_of(std::int64_t count, std::int64_t least, std::int64_t most, const Draft& draft) {
  Shape values(count);
  std::ranges::generate(values, [&] { return draft.between(least, most); });
  return values;
}

std::int64_t any_axis(const Shape& shape, const Draft& draft) {
  return draft.between(-rank_of(shape), rank_of(shape) - 1);
}

/// `shape` with some sizes of 1, and perhaps fewer axes.
Shape broadcastable(Shape shape, Draft& draft) {
  if (draft.random.chance(0.5F)) return shape;
  for (std::int64_t& size : shape) size = draft.random.chance(0.5F) ? size : 1;
  return {shape.begin() + draft.between(0, rank_of(shape)), shape.end()};
}

bool plain(Layer& /*layer*/, const Shape& /*shape*/, Draft& /*draft*/) {
  return true;
}

bool with_alpha(Layer& layer, const Shape& /*shape*/, Draft& draft) {
  maybe(layer, "alpha", draft.random.uniform(0, 2), draft);
  return true;
}

bool binary(Layer& layer, const Shape& shape, Draft& draft) {
  const bool simple = draft.random.chance(layer.op == "Pow" ? 0.6F : 0.15F);  // what a compiler may rewrite
  constexpr std::array kSimple = {1.0, 2.0, -1.0, 0.5, 3.0};
  layer.operands.push_back(simple ? draft.scalar(kSimple[draft.random.below(kSimple.size())])
                                  : draft.partner(broadcastable(shape, draft)));
  if (layer.op != "Pow" && draft.random.chance(0.3F)) std::swap(layer.operands[0], layer.operands[1]);
  return true;
}

bool clip(Layer& layer, const Shape& /*shape*/, Draft& draft) {
  const double low = draft.random.uniform(-2, 1);
  layer.operands.push_back(draft.random.chance(0.8F) ? draft.scalar(low) : "");
  if (draft.random.chance(0.8F)) layer.operands.push_back(draft.scalar(low + draft.random.uniform(0, 3)));
  return true;
}

void slide(Layer& layer, const Shape& kernel, Draft& draft) {
  const std::int64_t axes = rank_of(kernel);
  const bool old_pool = layer.op != "Conv" && draft.net().opset < 10;
  maybe(layer, "strides", list_of(axes, 1, 3, draft), draft);
  if (layer.op != "AveragePool" && !old_pool && draft.random.chance(0.3F))
    layer.attributes["dilations"] = list_of(axes, 1, 2, draft);
  if (draft.random.chance(0.2F)) {
    layer.attributes["auto_pad"] = std::array{"SAME_UPPER", "SAME_LOWER", "VALID"}[draft.random.below(3)];
    return;
  }
  Shape pads;
  const bool even = draft.random.chance(0.6F);
  for (std::int64_t i = 0; i < 2 * axes; ++i)
    pads.push_back(even && i >= axes ? pads[i - axes] : draft.between(0, kernel[i % axes] - 1));
  maybe(layer, "pads", pads, draft);
  if (layer.op != "Conv" && !old_pool && draft.random.chance(0.3F))
    layer.attributes["ceil_mode"] = std::int64_t{1};
}

bool conv(Layer& layer, const Shape& shape, Draft& draft) {
  if (shape.size() < 3) return false;
  const Shape kernel = list_of(rank_of(shape) - 2, 1, draft.between(1, 5), draft);
  std::int64_t groups = draft.random.chance(0.6F) ? 1 : draft.between(1, shape[1]);
  while (shape[1] % groups != 0) ++groups;
  if (groups > 1) layer.attributes["group"] = groups;
  const std::int64_t filters = groups * draft.between(1, groups == 1 ? 18 : 2);
  Shape weights = {filters, shape[1] / groups};
  weights.insert(weights.end(), kernel.begin(), kernel.end());
  layer.operands.push_back(draft.weights(weights));
  if (draft.random.chance(0.6F)) layer.operands.push_back(draft.weights({filters}));
  slide(layer, kernel, draft);
  return true;
}

bool pool(Layer& layer, const Shape& shape, Draft& draft) {
  if (shape.size() < 3) return false;
  const Shape kernel = list_of(rank_of(shape) - 2, 1, 4, draft);
  layer.attributes["kernel_shape"] = kernel;
  slide(layer, kernel, draft);
  if (layer.op == "AveragePool") maybe(layer, "count_include_pad", std::int64_t{1}, draft);
  return true;
}

bool gemm(Layer& layer, const Shape& shape, Draft& draft) {
  if (shape.size() != 2) return false;
  for (const char* name : {"transA", "transB"}) maybe(layer, name, std::int64_t{1}, draft);
  for (const char* name : {"alpha", "beta"}) maybe(layer, name, draft.random.uniform(-2, 2), draft);
  const std::int64_t turned = layer.integer("transA", 0);
  const std::int64_t columns = draft.between(1, 20);
  const std::int64_t depth = shape[1 - turned];
  layer.operands.push_back(
      draft.weights(layer.integer("transB", 0) != 0 ? Shape{columns, depth} : Shape{depth, columns}));
  if (draft.random.chance(0.7F))
    layer.operands.push_back(draft.weights(broadcastable({shape[turned], columns}, draft)));
  return true;
}

bool matmul(Layer& layer, const Shape& shape, Draft& draft) {
  if (shape.size() < 2) return false;
  Shape other = draft.random.chance(0.6F) ? Shape() : broadcastable({shape.begin(), shape.end() - 2}, draft);
  other.insert(other.end(), {shape.back(), draft.between(1, 12)});
  layer.operands.push_back(draft.partner(other));
  return true;
}

bool batch_normalization(Layer& layer, const Shape& shape, Draft& draft) {
  if (shape.size() < 2) return false;
  for (int parameter = 0; parameter < 3; ++parameter) layer.operands.push_back(draft.weights({shape[1]}));
  layer.operands.push_back(draft.weights({shape[1]}, 0.01F, 2));
  maybe(layer, "epsilon", draft.random.log_uniform(1e-6F, 0.1F), draft);
  return true;
}

bool along_axis(Layer& layer, const Shape& shape, Draft& draft) {
  if (shape.empty()) return false;
  if (draft.net().opset >= 11) maybe(layer, "axis", any_axis(shape, draft), draft);
  return true;
}

bool reduce(Layer& layer, const Shape& shape, Draft& draft) {
  if (shape.empty() || draft.net().opset != Net().opset) return false;
  Shape axes = {any_axis(shape, draft)};
  if (draft.random.chance(0.3F)) axes.push_back(any_axis(shape, draft));
  if (layer.op == "ReduceSum") {
    layer.operands.push_back(draft.integers(axes));
  } else {
    layer.attributes["axes"] = axes;
  }
  maybe(layer, "keepdims", std::int64_t{0}, draft);
  return true;
}

bool transpose(Layer& layer, const Shape& shape, Draft& draft) {
  Shape order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  shuffle(order, draft.random);
  if (draft.random.chance(0.8F)) layer.attributes["perm"] = order;
  return shape.size() > 1;
}

bool reshape(Layer& layer, const Shape& shape, Draft& draft) {
  Shape sizes(draft.between(1, 4), 1);
  for (std::int64_t rest = element_count(shape), factor = 2; rest > 1; ++factor) {
    for (; rest % factor == 0; rest /= factor) sizes[draft.random.below(sizes.size())] *= factor;
  }
  if (draft.random.chance(0.3F)) sizes[draft.random.below(sizes.size())] = -1;
  layer.operands.push_back(draft.integers(sizes));
  return true;
}

bool concat(Layer& layer, const Shape& shape, Draft& draft) {
  if (shape.empty()) return false;
  const std::int64_t axis = any_axis(shape, draft);
  Shape other = shape;
  if (draft.random.chance(0.5F)) other[axis < 0 ? axis + rank_of(shape) : axis] = draft.between(1, 4);
  layer.operands.push_back(draft.partner(other));
  layer.attributes["axis"] = axis;
  return true;
}

bool pad(Layer& layer, const Shape& shape, Draft& draft) {
  Shape pads = list_of(2 * rank_of(shape), 0, 2, draft);
  for (size_t i = 0; i < pads.size(); ++i) pads[i] = shape.size() > 2 && i % shape.size() < 2 ? 0 : pads[i];
  layer.operands.push_back(draft.integers(pads));
  if (draft.random.chance(0.3F)) layer.operands.push_back(draft.scalar(draft.random.uniform(-2, 2)));
  return !shape.empty();
}

}  // namespace

const std::map<std::string, Blueprint>& blueprints() {
  static const std::map<std::string, Blueprint> all = [] {
    std::map<std::string, Blueprint> table = {{"LeakyRelu", with_alpha},
                                              {"Elu", with_alpha},
                                              {"Clip", clip},
                                              {"Conv", conv},
                                              {"MaxPool", pool},
                                              {"AveragePool", pool},
                                              {"Gemm", gemm},
                                              {"MatMul", matmul},
                                              {"BatchNormalization", batch_normalization},
                                              {"Softmax", along_axis},
                                              {"LogSoftmax", along_axis},
                                              {"Flatten", along_axis},
                                              {"ReduceSum", reduce},
                                              {"ReduceMean", reduce},
                                              {"ReduceMax", reduce},
                                              {"Transpose", transpose},
                                              {"Reshape", reshape},
                                              {"Concat", concat},
                                              {"Pad", pad}};
    for (const char* op : {"Identity", "Neg", "Abs", "Floor", "Relu", "Sigmoid", "Tanh", "Softplus", "Erf",
                           "Exp", "Log", "Sqrt", "Reciprocal", "Sin", "Asin", "GlobalAveragePool"})
      table[op] = plain;
    for (const char* op : {"Add", "Sub", "Mul", "Div", "Pow", "Max", "Min"}) table[op] = binary;
    return table;
  }();
  return all;
}

}  // namespace harrow::diff
