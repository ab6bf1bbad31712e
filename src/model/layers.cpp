#include "model/layers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "model/affine.h"

namespace harrow {
namespace {

using enum op::Binary::Kind;

bool nearly_equal(float value, float expected) {
  return std::abs(value - expected) <= 2e-6F + 1e-5F * std::abs(expected);
}

Shape with_last(Shape shape, std::int64_t size) {
  shape.back() = size;
  return shape;
}

class Recognizer {
 public:
  explicit Recognizer(Graph& graph) : nodes_(graph.nodes), readers_(graph.sole_readers()) {}

  bool recognize(int id) {
    if (nodes_[id].is(kMultiply)) return recognize_gate(id);
    if (nodes_[id].is(kDivide)) return recognize_normalization(id);
    return nodes_[id].as<op::MatMul>() != nullptr && recognize_attention(id);
  }

 private:
  /// A node's elements are those of `source`, in order, times `scale` plus `shift`.
  struct Scaled {
    int source;
    float scale = 1;
    float shift = 0;
  };

  [[nodiscard]] int operand_of(int id, size_t position = 0) const { return nodes_[id].operands[position]; }

  [[nodiscard]] Scaled unscaled(int id) const {
    for (Scaled value{id};; value.source = operand_of(value.source)) {
      const auto* affine = nodes_[value.source].as<op::Affine>();
      if (affine != nullptr && affine->is_uniform()) {
        value.shift += value.scale * affine->shift->front();
        value.scale *= affine->scale->front();
      } else if (nodes_[value.source].as<op::Reshape>() == nullptr) {
        return value;
      }
    }
  }

  /// An element of node `id`, if it is a smooth function of that element of `source` alone, which is `x`.
  [[nodiscard]] std::optional<float> value_at(int id, int source, float x, int depth = 0) const {
    constexpr int kDeepest = 10;
    if (id == source) return x;
    const Node& node = nodes_[id];
    const auto* affine = node.as<op::Affine>();
    const auto* unary = node.as<op::Unary>();
    const auto* binary = node.as<op::Binary>();
    const bool is_uniform =
        (affine != nullptr && affine->is_uniform()) || (unary != nullptr && !unary->rounds());
    if (id < source || depth == kDeepest || (!is_uniform && binary == nullptr)) return std::nullopt;
    const std::optional<float> first = value_at(operand_of(id), source, x, depth + 1);
    if (!first) return std::nullopt;
    if (affine != nullptr) return *first * affine->scale->front() + affine->shift->front();
    if (unary != nullptr) return (*unary)(*first);
    const std::optional<float> second = value_at(operand_of(id, 1), source, x, depth + 1);
    return second ? std::optional((*binary)(*first, *second)) : std::nullopt;
  }

  /// Exporters spell these in many ways, so they are known by their values.
  bool recognize_gate(int id) {
    using enum op::Unary::Kind;
    constexpr std::array kPlaces = {-1e3F, -5.0F, -2.7F, -1.5F, -0.6F, 0.0F, 0.3F, 1.0F, 2.2F, 3.5F, 1e3F};
    constexpr float kWideOpen = 32;
    for (const size_t side : {0, 1}) {
      const int x = operand_of(id, side);
      const int gate = operand_of(id, 1 - side);
      for (const int source : {x, nodes_[x].as<op::Affine>() != nullptr ? operand_of(x) : x}) {
        const float scale = value_at(id, source, kWideOpen).value_or(NAN) / kWideOpen;
        if (readers_[gate] != id || gate <= source || !std::isnormal(scale)) continue;
        for (const op::Unary::Kind kind : {kGelu, kTanhGelu, kSwish, kHardSwish}) {
          const op::Unary function{kind};
          const auto agrees = [&](float place) {
            return nearly_equal(value_at(id, source, place).value_or(NAN) / scale, function(place));
          };
          if (!std::ranges::all_of(kPlaces, agrees)) continue;
          const Shape shape = nodes_[id].shape;
          nodes_[gate] = {function, {source}, shape};
          nodes_[id] = {op::Affine::uniform(scale, 0, shape.size()), {gate}, shape};
          return true;
        }
      }
    }
    return false;
  }

  /// What node `id` repeats along its last axis, if that is all that it does.
  [[nodiscard]] std::optional<Scaled> by_row(int id) const {
    const Node& node = nodes_[id];
    if (node.as<op::Broadcast>() == nullptr || nodes_[operand_of(id)].shape != with_last(node.shape, 1))
      return std::nullopt;
    return unscaled(operand_of(id));
  }

  /// If `value` is `sign` times the mean of each row of some node, plus a shift: that node, under its
  /// reshapes.
  [[nodiscard]] std::optional<int> averaged(const Scaled& value, float sign, std::int64_t length) const {
    if (nodes_[value.source].as<op::Sum>() == nullptr ||
        nodes_[operand_of(value.source)].shape.back() != length ||
        !nearly_equal(value.scale * static_cast<float>(length), sign))
      return std::nullopt;
    return unreshaped(operand_of(value.source));
  }

  [[nodiscard]] int unreshaped(int id) const {
    return nodes_[id].as<op::Reshape>() != nullptr ? unreshaped(operand_of(id)) : id;
  }

  bool recognize_normalization(int id) {
    const int centred = operand_of(id);
    if (!nodes_[centred].is(kAdd)) return false;
    const std::optional<Scaled> mean = by_row(operand_of(centred, 1));
    const std::optional<Scaled> deviation = by_row(operand_of(id, 1));
    if (!mean || mean->shift != 0 || !deviation || deviation->scale != 1 || deviation->shift != 0)
      return false;
    const auto* root = nodes_[deviation->source].as<op::Unary>();
    if (root == nullptr || root->kind != op::Unary::Kind::kSqrt) return false;
    const std::int64_t length = nodes_[id].shape.back();
    const Scaled variance = unscaled(operand_of(deviation->source));
    const std::optional<int> squares = averaged(variance, 1, length);
    if (averaged(*mean, -1, length) != unreshaped(operand_of(centred)) || !squares ||
        !nodes_[*squares].is(kMultiply) || nodes_[*squares].operands != std::vector{centred, centred})
      return false;
    nodes_[id] = {plain_normalization(variance.shift, length), {operand_of(centred)}, nodes_[id].shape};
    return true;
  }

  /// Takes a factor off node `id`, and returns what is left.
  int without_factor(int id, float& factor) const {
    const auto* affine = nodes_[id].as<op::Affine>();
    if (affine == nullptr || !affine->is_uniform() || affine->shifts()) return id;
    factor *= affine->scale->front();
    return operand_of(id);
  }

  bool recognize_attention(int id) {
    const int weights = operand_of(id);
    if (nodes_[weights].as<op::Softmax>() == nullptr || readers_[weights] != id) return false;
    const Shape& shape = nodes_[weights].shape;
    op::Affine between = op::Affine::uniform(1, 0, shape.size());
    int scores = operand_of(weights);
    for (; readers_[scores] >= 0 && nodes_[scores].as<op::MatMul>() == nullptr; scores = operand_of(scores)) {
      const Node& node = nodes_[scores];
      if (node.as<op::Reshape>() != nullptr) continue;
      if (node.as<op::Affine>() == nullptr) return false;
      op::Affine earlier = *node.as<op::Affine>();
      if (node.shape != shape) {
        earlier = spread(earlier, node.shape);
        earlier.shape = shape;
      }
      between = compose(earlier, between);
    }
    op::Attention attention{between.scale->front()};
    if (readers_[scores] < 0 || nodes_[scores].shape != shape ||
        std::ranges::count(*between.scale, attention.scale) != std::ssize(*between.scale))
      return false;
    if (between.shifts()) attention = {attention.scale, between.shift, between.shape};
    const int queries = without_factor(operand_of(scores), attention.scale);
    const int keys = without_factor(operand_of(scores, 1), attention.scale);
    if (!std::isnormal(attention.scale) || attention.scale < 0) return false;
    nodes_[id] = {std::move(attention), {queries, keys, operand_of(id, 1)}, nodes_[id].shape};
    return true;
  }

  std::vector<Node>& nodes_;
  std::vector<int> readers_;
};

/// These two add the nodes of `layer`, whose operands are those in `graph`, and return the last.
int expand_normalization(const Node& layer, Graph& graph) {
  const op::Normalize& norm = *layer.as<op::Normalize>();
  const Shape& shape = layer.shape;
  const Shape rows = with_last(shape, 1);
  const auto mean_of = [&](int id, float sign, float shift) {
    const float scale = sign / static_cast<float>(shape.back());
    return graph.add(
        {op::Affine::uniform(scale, shift, rows.size()), {graph.add({op::Sum{}, {id}, rows})}, rows});
  };
  const auto by_row = [&](op::Binary::Kind kind, int id, int numbers) {
    return graph.add({op::Binary{kind}, {id, graph.add({op::Broadcast{}, {numbers}, shape})}, shape});
  };
  const int centred = by_row(kAdd, layer.operands[0], mean_of(layer.operands[0], -1, 0));
  const int variance =
      mean_of(graph.add({op::Binary{kMultiply}, {centred, centred}, shape}), 1, norm.epsilon);
  const int plain =
      by_row(kDivide, centred, graph.add({op::Unary{op::Unary::Kind::kSqrt}, {variance}, rows}));
  const op::Affine affine{norm.scale, norm.bias, with_last(Shape(shape.size(), 1), shape.back())};
  return affine.scales() || affine.shifts() ? graph.add({affine, {plain}, shape}) : plain;
}

int expand_attention(const Node& layer, Graph& graph) {
  const op::Attention& attention = *layer.as<op::Attention>();
  const Shape shape = with_last(layer.shape, graph.nodes[layer.operands[1]].shape.back());
  op::Affine affine = op::Affine::uniform(attention.scale, 0, shape.size());
  if (attention.bias)
    affine = {spread(affine, attention.bias_shape).scale, attention.bias, attention.bias_shape};
  int scores = graph.add({op::MatMul{}, {layer.operands[0], layer.operands[1]}, shape});
  if (affine.scales() || affine.shifts()) scores = graph.add({affine, {scores}, shape});
  const int weights = graph.add({op::Softmax{.is_kink = false}, {scores}, shape});
  return graph.add({op::MatMul{}, {weights, layer.operands[2]}, layer.shape});
}

}  // namespace

op::Normalize plain_normalization(float epsilon, std::int64_t length) {
  return {epsilon, share(std::vector<float>(length, 1)), share(std::vector<float>(length, 0))};
}

bool recognize_layers(Graph& graph) {
  Recognizer recognizer(graph);
  bool any = false;
  for (int id = 1; id < std::ssize(graph.nodes); ++id) any = recognizer.recognize(id) || any;
  return any;
}

Graph expand_layers(const Graph& graph) {
  Graph expanded;
  std::vector<int> moved;
  for (Node node : graph.nodes) {
    for (int& operand : node.operands) operand = moved[operand];
    if (node.as<op::Normalize>() != nullptr) {
      moved.push_back(expand_normalization(node, expanded));
    } else if (node.as<op::Attention>() != nullptr) {
      moved.push_back(expand_attention(node, expanded));
    } else {
      moved.push_back(expanded.add(std::move(node)));
    }
  }
  return expanded;
}

}  // namespace harrow
