#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>

#include "harrow/tensor.h"

namespace harrow {

std::span<const ElementType> element_types();

size_t element_size(ElementType type);
bool is_real(ElementType type);

/// NumPy's name for the type, which is also VNN-LIB's.
const char* to_string(ElementType type);
std::optional<ElementType> type_named(std::string_view name);

/// The number of the type in ONNX's TensorProto.DataType, which ONNX Runtime uses too.
int onnx_code(ElementType type);
std::optional<ElementType> type_of_onnx_code(std::int64_t code);

/// The value of `type` that is nearest to `value`. A finite value stays finite. For an integer type, NaN is
/// 0.
double nearest_value(ElementType type, double value);

/// The least value of `type` that is at least `value`, and the greatest that is at most `value`. Beyond the
/// type's range, both give its end.
double value_above(ElementType type, double value);
double value_below(ElementType type, double value);

/// The same for float32, for loops over many values. None is NaN.
inline float float_above(double value) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  value = value < -kLargest ? -kLargest : value;
  value = value > kLargest ? kLargest : value;
  const auto nearest = static_cast<float>(value);
  const auto bits = std::bit_cast<std::int32_t>(nearest);
  return std::bit_cast<float>(bits + static_cast<std::int32_t>(nearest < value) * ((bits >> 31) | 1));
}
inline float float_below(double value) {
  return -float_above(-value);
}

/// Read and write one element for each of `values`. They need not be aligned. A write rounds as
/// nearest_value() does.
void read_elements(ElementType type, const std::byte* elements, std::span<double> values);
void write_elements(ElementType type, std::span<const double> values, std::byte* elements);

}  // namespace harrow
