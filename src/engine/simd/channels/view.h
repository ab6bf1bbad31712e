#pragma once

#include <cstdint>
#include <optional>

#include "support/tensors.h"

namespace harrow::simd::channels {

/// Axes, from the outermost in memory to the innermost.
using Order = std::vector<std::int64_t>;

/// Where the elements of a value lie in a buffer of floats.
struct View {
  /// Fills a buffer from its start.
  static View dense(int buffer, const Shape& shape, const Order& order);

  [[nodiscard]] std::int64_t size() const { return element_count(shape); }
  /// Axes that do not move through memory come first.
  [[nodiscard]] Order order() const;
  /// The same, but with `axis` last.
  [[nodiscard]] Order order_ending_in(std::int64_t axis) const;
  /// Whether it fills one stretch of memory in that order.
  [[nodiscard]] bool lies_in(const Order& axes) const;
  [[nodiscard]] bool is_dense() const { return lies_in(order()); }
  [[nodiscard]] bool repeats() const;
  /// Whether `other` has this shape, and moves through its memory in the same way.
  [[nodiscard]] bool runs_like(const View& other) const;

  [[nodiscard]] View transposed(const Order& axes) const;
  /// With its last two axes swapped.
  [[nodiscard]] View transposed() const;
  [[nodiscard]] View sliced(size_t axis, std::int64_t start, std::int64_t count, std::int64_t step = 1) const;
  [[nodiscard]] View broadcast(const Shape& to) const;
  /// Nothing if that would take a copy.
  [[nodiscard]] std::optional<View> reshaped(const Shape& to) const;

  int buffer = 0;
  std::int64_t offset = 0;
  Shape shape;
  Shape strides;
};

Order row_major(size_t rank);

}  // namespace harrow::simd::channels
