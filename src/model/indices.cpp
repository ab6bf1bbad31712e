#include "model/indices.h"

#include <algorithm>

namespace harrow {
namespace {

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

/// Every sum of one offset from each list, row-major, and no more than `limit`.
std::vector<int> outer_sum(const AxisLists& offsets, std::int64_t limit) {
  if (std::ranges::any_of(offsets, &std::vector<std::int64_t>::empty)) return {};
  std::vector<int> sums = {0};
  for (const std::vector<std::int64_t>& axis : offsets) {
    std::vector<int> longer;
    longer.reserve(sums.size() * axis.size());
    for (const int sum : sums) {
      for (const std::int64_t offset : axis)
        longer.push_back(static_cast<int>(std::min(sum + offset, limit)));
    }
    sums = std::move(longer);
  }
  return sums;
}

}  // namespace

std::vector<std::int64_t> sequence(std::int64_t count, std::int64_t start, std::int64_t step) {
  std::vector<std::int64_t> numbers(count);
  for (std::int64_t i = 0; i < count; ++i) numbers[i] = start + i * step;
  return numbers;
}

AxisLists whole_axes(const Shape& shape) {
  AxisLists lists;
  for (const std::int64_t size : shape) lists.push_back(sequence(size));
  return lists;
}

std::vector<int> pick_indices(const Shape& source, const AxisLists& picks) {
  const Shape strides = strides_of(source);
  const std::int64_t end = element_count(source);
  AxisLists offsets = picks;
  for (size_t axis = 0; axis < offsets.size(); ++axis) {
    for (std::int64_t& offset : offsets[axis]) offset = offset < 0 ? end : offset * strides[axis];
  }
  return outer_sum(offsets, end);
}

std::vector<int> transpose_indices(const Shape& source, std::span<const std::int64_t> axes) {
  const Shape strides = strides_of(source);
  AxisLists offsets;
  for (const std::int64_t axis : axes) offsets.push_back(sequence(source[axis], 0, strides[axis]));
  return outer_sum(offsets, element_count(source));
}

}  // namespace harrow
