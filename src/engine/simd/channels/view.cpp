#include "engine/simd/channels/view.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "model/indices.h"

namespace harrow::simd::channels {

Order row_major(size_t rank) {
  return sequence(static_cast<std::int64_t>(rank));
}

View View::dense(int buffer, const Shape& shape, const Order& order) {
  View view{buffer, 0, shape, shape};
  std::int64_t stride = 1;
  for (const std::int64_t axis : std::views::reverse(order)) {
    view.strides[axis] = stride;
    stride *= shape[axis];
  }
  return view;
}

Order View::order() const {
  Order axes = row_major(shape.size());
  std::ranges::stable_sort(axes, std::greater(), [&](std::int64_t axis) {
    return shape[axis] == 1 || strides[axis] == 0 ? INT64_MAX : strides[axis];
  });
  return axes;
}

Order View::order_ending_in(std::int64_t axis) const {
  Order axes = order();
  std::erase(axes, axis);
  axes.push_back(axis);
  return axes;
}

bool View::lies_in(const Order& axes) const {
  return runs_like(dense(buffer, shape, axes));
}

bool View::repeats() const {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 0) return true;
  }
  return false;
}

bool View::runs_like(const View& other) const {
  if (shape != other.shape) return false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

View View::transposed(const Order& axes) const {
  View view = *this;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    view.shape[axis] = shape[axes[axis]];
    view.strides[axis] = strides[axes[axis]];
  }
  return view;
}

View View::transposed() const {
  Order axes = row_major(shape.size());
  std::swap(axes.end()[-1], axes.end()[-2]);
  return transposed(axes);
}

View View::sliced(size_t axis, std::int64_t start, std::int64_t count, std::int64_t step) const {
  View view = *this;
  view.offset += start * strides[axis];
  view.shape[axis] = count;
  view.strides[axis] *= step;
  return view;
}

View View::broadcast(const Shape& to) const {
  View view{buffer, offset, to, strides};
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (shape[axis] != to[axis]) view.strides[axis] = 0;
  }
  return view;
}

// From the innermost axis outward, the new axes share out each stretch of old ones that has an even stride.
std::optional<View> View::reshaped(const Shape& to) const {
  View view{buffer, offset, to, to};
  size_t next = shape.size();
  std::int64_t left = 1;
  std::int64_t stride = 1;
  for (size_t axis = to.size(); axis-- > 0;) {
    while (left % to[axis] != 0) {
      if (shape[--next] == 1) continue;
      if (left == 1) stride = strides[next];
      if (strides[next] != stride * left) return std::nullopt;
      left *= shape[next];
    }
    view.strides[axis] = stride;
    stride *= to[axis];
    left /= to[axis];
  }
  return view;
}

}  // namespace harrow::simd::channels
