#include "engine/simd/channels/matrix_product.h"

namespace harrow::simd::channels {
namespace {

/// An axis of size 1 gets the stride that suits the other.
Matrix matrix_in(const View& view) {
  Matrix matrix{view.shape.end()[-2], view.shape.back(), view.strides.end()[-2], view.strides.back()};
  if (matrix.columns == 1) matrix.column_stride = 1;
  if (matrix.rows == 1) matrix.row_stride = matrix.column_stride == 1 ? matrix.columns : 1;
  return matrix;
}

/// Where matrix `index` of the batch begins.
std::int64_t start_of(const View& view, std::int64_t index) {
  std::int64_t start = 0;
  for (size_t axis = view.shape.size() - 2; axis-- > 0; index /= view.shape[axis])
    start += index % view.shape[axis] * view.strides[axis];
  return start;
}

}  // namespace

bool holds_matrices(const View& view) {
  const Matrix matrix = matrix_in(view);
  return (matrix.column_stride == 1 && matrix.row_stride >= matrix.columns) ||
         (matrix.row_stride == 1 && matrix.column_stride >= matrix.rows);
}

MatrixProduct::MatrixProduct(const View& left, const View& right, const View& target, bool adds)
    : Step({left, right}, {target}, adds),
      grain_(target.lies_in(row_major(target.shape.size())) ? target.shape.end()[-2] * target.shape.back()
                                                            : 0) {
  if (matrix_in(target).column_stride == 1) return;
  sources = {right.transposed(), left.transposed()};
  targets = {target.transposed()};
}

void MatrixProduct::run(const Frame& frame, const Progress& progress) const {
  const Matrix result = matrix_in(targets[0]);
  std::call_once(is_made_, [&] {
    multiplier_.emplace(matrix_in(sources[0]), matrix_in(sources[1]), result, accumulates);
  });
  const std::int64_t count = targets[0].size() / (result.rows * result.columns);
  for (std::int64_t index = 0; index < count; ++index) {
    const auto at = [&](const View& view) { return frame.at(view) + start_of(view, index); };
    (*multiplier_)(at(sources[0]), at(sources[1]), at(targets[0]));
    if (grain_ > 0) progress({index * grain_, (index + 1) * grain_});
  }
}

double MatrixProduct::cycles() const {
  constexpr double kCall = 4000;
  const Matrix result = matrix_in(targets[0]);
  const auto size = static_cast<double>(targets[0].size());
  return kCall * size / static_cast<double>(result.rows * result.columns) +
         size * static_cast<double>(sources[0].shape.back()) / Processor::here().floats;
}

}  // namespace harrow::simd::channels
