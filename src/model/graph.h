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
/// axis. Nothing broadcasts: the operands of an element-wise operation have the result's shape.
/// model/kinks.h has the surrogate gradients.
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

/// Element i of the result is element `indices[i]` of the operands laid end to end.
struct Gather {
  std::vector<int> indices;
};

/// `x * scale + shift`, with one entry of each for each element.
struct Affine {
  Floats scale;
  Floats shift;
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
  [[nodiscard]] bool rounds() const { return kind >= Kind::kFloor; }
  [[nodiscard]] float operator()(float x) const;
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
  /// An element this far below the highest has been masked out, as in attention, and is not in the range.
  static constexpr float kMasked = 1e8F;
};

}  // namespace op

using Operation =
    std::variant<op::Input, op::Literal, op::Reshape, op::Transpose, op::Gather, op::Affine, op::Unary,
                 op::Step, op::Binary, op::Dense, op::MatMul, op::Conv, op::Pool, op::Sum, op::Softmax>;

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

  /// Of one forward pass through the dense and convolution layers, padding included.
  [[nodiscard]] double multiply_adds() const;
};

}  // namespace harrow
