#pragma once

#include <map>
#include <vector>

#include "model/graph.h"
#include "model/indices.h"
#include "model/onnx/value.h"
#include "model/quantization.h"

namespace harrow {

/// Appends nodes to a graph. Where all operands are constant it computes the result instead, which is how
/// shape arithmetic disappears. Every method throws Unsupported for operands that do not fit.
class Builder {
 public:
  /// `room` is how many constants and indices it may make, so that a small file cannot take much memory.
  Builder(int inputs, std::int64_t room);

  [[nodiscard]] Value input() const;

  /// From now on, it does not multiply by a constant's reciprocal, which may differ in the last digit.
  void divide_exactly() { divides_exactly_ = true; }

  /// Takes the room for a list with an entry for each element of `shape`. Call it before making one.
  void reserve(const Shape& shape);
  /// The same, for a list that is soon gone.
  void check_room(const Shape& shape) const;

  /// Appends one node. Constant operands become literals.
  Value emit(Operation operation, const std::vector<Value>& operands, Shape shape);

  Value reshape(const Value& value, Shape shape);
  Value transpose(const Value& value, const Integers& axes);
  /// Element i of the result is element `indices[i]` of the operands laid end to end.
  Value gather(const std::vector<Value>& operands, std::vector<int> indices, Shape shape);
  /// The grid of coordinates `picks`. A negative coordinate gives `fill`.
  Value pick(const Value& value, const AxisLists& picks, const Value& fill = Value::integer(0));
  /// The same along one axis.
  Value pick_along(const Value& value, size_t axis, Integers picks, const Value& fill = Value::integer(0));
  Value concatenate(const std::vector<Value>& parts, size_t axis);
  Value broadcast(const Value& value, const Shape& shape);

  Value unary(const op::Unary& function, const Value& value);
  Value step(const op::Step& levels, const Value& value);
  /// With NumPy's broadcasting.
  Value binary(op::Binary::Kind kind, const Value& left, const Value& right);
  Value add(const Value& left, const Value& right) { return binary(op::Binary::Kind::kAdd, left, right); }
  Value multiply(const Value& left, const Value& right) {
    return binary(op::Binary::Kind::kMultiply, left, right);
  }
  Value negate(const Value& value) { return multiply(value, Value::integer(-1)); }
  /// Over the last axis, which remains with size 1.
  Value sum(const Value& value);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] Uses& uses() { return uses_; }

  /// The graph, ending in `output`.
  Graph finish(const Value& output) &&;

 private:
  /// Like broadcast(), but a constant becomes a node, and so stays small.
  Value stretch(const Value& value, const Shape& shape);
  /// pick_along() for a node, and picks that are neither empty nor negative.
  Value select(const Value& value, size_t axis, const Integers& picks);
  Value select_or_fill(const Value& value, size_t axis, Integers picks, const Value& fill);
  Value scale_or_shift(op::Binary::Kind kind, const Value& value, const Value& constant);

  Graph graph_;
  Uses uses_;
  std::int64_t room_;
  bool divides_exactly_ = false;
  /// The operands of the nodes that divide by a constant's reciprocal. That can fall short of a whole number,
  /// so a rounding takes the true quotient.
  std::map<int, std::vector<Value>> divisions_;
};

/// The shape that NumPy's broadcasting gives.
Shape broadcast_shape(const Shape& left, const Shape& right);

}  // namespace harrow
