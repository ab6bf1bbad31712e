#pragma once

#include <vector>

#include "model/graph.h"
#include "model/indices.h"
#include "model/onnx/value.h"

namespace harrow {

/// Appends nodes to a graph. Where all operands are constant it computes the result instead, which is how
/// shape arithmetic disappears. Every method throws Unsupported for operands that do not fit.
class Builder {
 public:
  explicit Builder(int inputs);

  [[nodiscard]] Value input() const;

  /// Appends one node. Constant operands become literals.
  Value emit(Operation operation, const std::vector<Value>& operands, Shape shape);

  Value reshape(const Value& value, Shape shape);
  Value transpose(const Value& value, const Integers& axes);
  /// See op::Gather.
  Value gather(const std::vector<Value>& operands, std::vector<int> indices, Shape shape);
  /// The grid of coordinates `picks`.
  Value pick(const Value& value, const AxisLists& picks);
  Value concatenate(const std::vector<Value>& parts, size_t axis);
  Value broadcast(const Value& value, const Shape& shape);

  /// With NumPy's broadcasting.
  Value binary(op::Binary::Kind kind, const Value& left, const Value& right);
  Value add(const Value& left, const Value& right) { return binary(op::Binary::Kind::kAdd, left, right); }
  Value multiply(const Value& left, const Value& right) {
    return binary(op::Binary::Kind::kMultiply, left, right);
  }
  Value negate(const Value& value) { return multiply(value, Value::of({}, Integers{-1})); }

  /// The graph, ending in `output`.
  Graph finish(const Value& output) &&;

 private:
  Graph graph_;
};

/// The shape that NumPy's broadcasting gives.
Shape broadcast_shape(const Shape& left, const Shape& right);

}  // namespace harrow
