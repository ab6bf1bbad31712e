#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harrow/tensor.h"
#include "support/element_types.h"

namespace harrow {

using Shape = std::vector<std::int64_t>;

/// The number of elements. Saturates at the largest int64 instead of overflowing.
std::int64_t element_count(const Shape& shape);

/// Without the axes of size 1.
Shape squeezed(Shape shape);

/// Such as `[1,3,32,32]`.
std::string to_string(const Shape& shape);

/// Rounds `values`, which must fill `shape`, to `type`.
Tensor make_tensor(std::string name, ElementType type, Shape shape, std::span<const double> values);

/// A word with all of its 64 bits, which a double cannot hold. And back: the first bytes of any tensor.
Tensor word_tensor(std::string name, std::uint64_t word);
std::uint64_t word_in(const Tensor& tensor);

bool all_finite(std::span<const double> values);

size_t bytes_in(std::span<const Tensor> tensors);

/// The elements of all `tensors`, one after the other: the numbering of a spec's variables.
std::vector<double> flatten(std::span<const Tensor> tensors);

/// Stands for a missing number in a point, where a model's input has NaN. Unlike that, it can bound a box. It
/// is whole, and exact in float32.
constexpr double kMissing = -0x1.abcdep40;

/// A model's inputs as one point.
std::vector<double> point_of(std::span<const Tensor> inputs);

/// Whether they are probabilities of classes, up to rounding.
bool sum_to_one(std::span<const double> values);

}  // namespace harrow
