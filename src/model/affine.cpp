#include "model/affine.h"

#include <algorithm>

#include "model/indices.h"

namespace harrow {

op::Affine spread(const op::Affine& affine, const Shape& shape) {
  if (affine.shape == shape) return affine;
  const std::vector<int> indices = broadcast_indices(affine.shape, shape);
  return {share(take(*affine.scale, indices)), share(take(*affine.shift, indices)), shape};
}

op::Affine compact(op::Affine affine) {
  for (size_t axis = 0; axis < affine.shape.size(); ++axis) {
    const std::int64_t size = affine.shape[axis];
    const std::int64_t stride =
        element_count({affine.shape.begin() + static_cast<std::ptrdiff_t>(axis) + 1, affine.shape.end()});
    const auto repeats = [&](const std::vector<float>& values) {
      for (std::int64_t block = 0; block < std::ssize(values); block += size * stride) {
        const auto first = values.begin() + block;
        if (!std::equal(first + stride, first + size * stride, first)) return false;
      }
      return true;
    };
    if (size == 1 || !repeats(*affine.scale) || !repeats(*affine.shift)) continue;
    Shape shape = affine.shape;
    shape[axis] = 1;
    const std::vector<int> kept = pick_indices(affine.shape, whole_axes(shape));
    affine = {share(take(*affine.scale, kept)), share(take(*affine.shift, kept)), shape};
  }
  return affine;
}

op::Affine compose(const op::Affine& first, const op::Affine& second) {
  Shape shape = first.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = std::max(shape[axis], second.shape[axis]);
  const op::Affine before = spread(first, shape);
  const op::Affine after = spread(second, shape);
  std::vector<float> scale = *after.scale;
  std::vector<float> shift = *after.shift;
  for (size_t i = 0; i < scale.size(); ++i) {
    shift[i] += (*before.shift)[i] * scale[i];
    scale[i] *= (*before.scale)[i];
  }
  return compact({share(std::move(scale)), share(std::move(shift)), shape});
}

}  // namespace harrow
