#pragma once

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "model/window.h"
#include "support/tensors.h"

namespace harrow {

/// Shared, so that copying a graph to rewrite it does not copy its weights.
using Floats = std::shared_ptr<const std::vector<float>>;

inline Floats share(std::vector<float> values) {
  return std::make_shared<const std::vector<float>>(std::move(values));
}

/// The few operations that all of ONNX is lowered to. Shapes are those of one candidate; engines add the lane
/// axis. The operands of an element-wise operation have the result's shape, which a Broadcast gives them at
/// no cost. model/kinks.h has the surrogate gradients.
namespace op {

/// All of the model's inputs as one flat vector.
struct Input {};

struct Literal {
  Floats values;
};

struct Reshape {};

struct Transpose {
  std::vector<std::int64_t> axes;
};

/// Repeats the operand along its axes of size 1. It has as many axes as the result.
struct Broadcast {};

/// Along `axis`: the entries from `start` on, a positive `step` apart.
struct Slice {
  std::int64_t axis;
  std::int64_t start;
  std::int64_t step;
};

/// Along `axis`: entry i of the result is entry `indices[i]` of the operand.
struct Gather {
  std::int64_t axis;
  std::vector<int> indices;
};

struct Concat {
  std::int64_t axis;
};

/// `x * scale + shift`. Both have `shape`, which has as many axes as the result, and broadcasts to it.
struct Affine {
  Floats scale;
  Floats shift;
  Shape shape;

  static Affine uniform(float scale, float shift, size_t rank) {
    return {share({scale}), share({shift}), Shape(rank, 1)};
  }
  [[nodiscard]] bool is_uniform() const { return scale->size() == 1; }
  [[nodiscard]] bool scales() const;
  [[nodiscard]] bool shifts() const;
};

struct Unary {
  enum class Kind : std::uint8_t {
    kRelu,
    kLeakyRelu,
    kClip,
    kSigmoid,
    kTanh,
    kExp,
    kLog,
    kSqrt,
    kSin,
    kCos,
    kAtan,
    kErf,
    // These are x times a gate that opens with x.
    kGelu,
    kTanhGelu,
    kSwish,
    kHardSwish,
    // These round.
    kFloor,
    kTruncate,
    kRound,
  };
  Kind kind;
  /// kLeakyRelu: the slope below zero. kClip: the limits.
  float first = 0;
  float second = 0;
  /// kRound: it is no part of the model, and only gives whole-numbered inputs their values.
  bool is_cast = false;

  [[nodiscard]] bool bends() const { return kind <= Kind::kTanh; }
  [[nodiscard]] bool gates() const { return kind >= Kind::kGelu && kind <= Kind::kHardSwish; }
  [[nodiscard]] bool rounds() const { return kind >= Kind::kFloor; }
  [[nodiscard]] float operator()(float x) const;

  /// kTanhGelu's gate is sigmoid(kGeluSlope * x * (1 + kGeluBend * x * x)).
  static constexpr float kGeluSlope = 1.59576912F;
  static constexpr float kGeluBend = 0.044715F;
};

/// A function of the sign of x.
struct Step {
  float below = -1;
  float at_zero = 0;
  float above = 1;

  [[nodiscard]] float operator()(float x) const;
};

/// kMask is a product by 0 or 1, in which 0 also removes what is not finite.
struct Binary {
  enum class Kind : std::uint8_t { kAdd, kMultiply, kDivide, kMax, kMask };
  Kind kind;

  [[nodiscard]] float operator()(float left, float right) const;
};

/// Over the last axis. `weights` is [inputs, outputs].
struct Dense {
  Floats weights;
  Floats bias;
};

/// [batch..., M, K] times [batch..., K, N], where neither is constant.
struct MatMul {};

/// Of an [N,C,H,W] value. `weights` is [outputs, C / groups, kernel...].
struct Conv {
  Floats weights;
  Floats bias;
  Window window;
  std::int64_t groups = 1;
};

/// Of an [N,C,H,W] value. Padding takes no part.
struct Pool {
  enum class Kind : std::uint8_t { kMax, kSum };
  Kind kind;
  Window window;
};

/// Over the last axis, which remains with size 1.
struct Sum {};

/// Over the last axis.
struct Softmax {
  /// An element this far below the highest has been masked out, and is not in the range.
  static constexpr float kMasked = 1e8F;

  /// That of an Attention is not.
  bool is_kink = true;
};

/// Over the last axis: `(x - mean) / sqrt(variance + epsilon) * scale + bias`.
struct Normalize {
  float epsilon;
  Floats scale;
  Floats bias;
};

/// `softmax(scale * queries keys + bias) values`, of the operands [batch..., L, D], [batch..., D, M] and
/// [batch..., M, E].
struct Attention {
  float scale;
  /// It may be null. Its shape broadcasts to [batch..., L, M].
  Floats bias;
  Shape bias_shape;
};

/// Takes entries of [tables, size, width] at the indices [tables, count], and gives [tables, count, width].
/// The indices are the first operand; the tables are the second, unless they are constant.
struct Lookup {
  std::int64_t size;
  /// Null unless they are constant.
  Floats tables;
  /// Whether neighbouring entries say which way an index should go.
  bool is_kink;

  /// A negative index counts from the end, and one outside the table takes its nearest entry.
  [[nodiscard]] std::int64_t entry_at(float index) const;
};

/// Over the last axis: the indices of the greatest elements, as many as the result has room for, greatest
/// first. Of equal ones, the earlier comes first. It has no slope.
struct Rank {};

}  // namespace op

using Operation =
    std::variant<op::Input, op::Literal, op::Reshape, op::Transpose, op::Broadcast, op::Slice, op::Gather,
                 op::Concat, op::Affine, op::Unary, op::Step, op::Binary, op::Dense, op::MatMul, op::Conv,
                 op::Pool, op::Sum, op::Softmax, op::Normalize, op::Attention, op::Lookup, op::Rank>;

/// An operation and the one value that it makes.
struct Node {
  Operation operation;
  std::vector<int> operands;
  Shape shape;

  [[nodiscard]] int size() const { return static_cast<int>(element_count(shape)); }

  template <typename Op>
  [[nodiscard]] const Op* as() const {
    return std::get_if<Op>(&operation);
  }
  [[nodiscard]] bool is(op::Binary::Kind kind) const {
    return as<op::Binary>() != nullptr && as<op::Binary>()->kind == kind;
  }
  [[nodiscard]] bool is_relu() const {
    return as<op::Unary>() != nullptr && as<op::Unary>()->kind == op::Unary::Kind::kRelu;
  }
  /// It only looks at its operand's elements in another way.
  [[nodiscard]] bool is_view() const;
  /// It is a view, or copies elements as they are; see sources_of().
  [[nodiscard]] bool moves() const;
  /// A last digit of its operand can change it by a whole level.
  [[nodiscard]] bool flips() const;
};

/// A network in float32 with every shape known. Nodes come after their operands; the first is the input, and
/// the last holds all of the model's outputs in row-major order.
struct Graph {
  std::vector<Node> nodes;

  [[nodiscard]] int inputs() const { return nodes.front().size(); }
  [[nodiscard]] int outputs() const { return nodes.back().size(); }

  /// Returns the number that `node` gets.
  int add(Node node) {
    nodes.push_back(std::move(node));
    return static_cast<int>(nodes.size()) - 1;
  }

  /// For each node, the one node that reads it; -1 if none or several do.
  [[nodiscard]] std::vector<int> sole_readers() const;

  /// Of one forward pass through the products and convolutions, padding included.
  [[nodiscard]] double multiply_adds() const;
};

}  // namespace harrow
