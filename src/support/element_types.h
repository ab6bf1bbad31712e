#pragma once

#include <cstddef>
#include <cstdint>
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

/// Read and write one element, which need not be aligned. A write rounds as nearest_value() does.
double read_element(ElementType type, const std::byte* element);
void write_element(ElementType type, double value, std::byte* element);

}  // namespace harrow
