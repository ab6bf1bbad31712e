#pragma once

#include <fmt/format.h>

#include <map>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "model/graph.h"

namespace harrow {

/// A model cannot be lowered to a Graph. ONNX Runtime may still be able to run it.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
void require(bool condition, fmt::format_string<Args...> obstacle, Args&&... args) {
  if (!condition) throw Unsupported(fmt::format(obstacle, std::forward<Args>(args)...));
}

using Integers = std::vector<std::int64_t>;

/// An ONNX tensor during lowering: the result of a node, or a constant of reals or of integers, or a sequence
/// of such values. Booleans are 0 and 1.
struct Value {
  Shape shape;
  int node = -1;
  Floats reals;
  std::shared_ptr<const Integers> integers;
  /// A node's result has an integer type in the model.
  bool whole = false;
  std::shared_ptr<const std::vector<Value>> items;
  /// Its TensorProto.DataType, where a file or a cast has given it; else 0.
  std::int64_t onnx_type = 0;
  /// The node whose NaNs it marks, if it is the result of IsNaN.
  int marks_nan_of = -1;

  static Value of(Shape shape, std::vector<float> values);
  static Value of(Shape shape, Integers values);
  static Value scalar(float value) { return of({}, std::vector{value}); }
  static Value integer(std::int64_t value) { return of({}, Integers{value}); }

  [[nodiscard]] bool constant() const { return node < 0; }
  [[nodiscard]] bool is_integer() const { return whole || integers; }
  [[nodiscard]] std::int64_t rank() const { return std::ssize(shape); }
  [[nodiscard]] std::int64_t size() const { return element_count(shape); }

  /// The elements of a constant, converted if need be. Throw Unsupported for a value that is not one.
  [[nodiscard]] Floats as_reals() const;
  [[nodiscard]] Integers as_integers() const;
  [[nodiscard]] float as_scalar() const;
  [[nodiscard]] std::int64_t as_integer() const;
};

/// The number that stands for each of a model's strings.
using StringCodes = std::map<std::string, std::int64_t>;

/// Throws Unsupported for a string that has none.
Integers codes_of(const std::vector<std::string>& strings, const StringCodes& codes);

/// Two numbers of four bits from each byte, the lower first.
Integers nibbles_of(const Integers& bytes);

/// Throws Unsupported if `shape` has a negative size or too many elements.
void check_shape(const Shape& shape);

/// The sizes from axis `begin` up to `end`.
Shape part_of(const Shape& shape, size_t begin, size_t end = SIZE_MAX);

/// `first` and then `second`.
Shape joined(Shape first, const Shape& second);

/// `axis` counted from the front, where ONNX lets a negative one count from the back.
size_t normalize_axis(std::int64_t axis, std::int64_t rank);

}  // namespace harrow
