#pragma once

#include "engine/simd/channels/spread.h"
#include "engine/simd/channels/tape.h"

// The layers with products. Each writes its steps and their gradient, and returns its result.
namespace harrow::simd::channels {

/// Of an [N,C,H,W] value.
inline Order channels_last() {
  return {0, 2, 3, 1};
}

View write_convolution(Tape& tape, const op::Conv& layer, View source, const Shape& shape);
/// The same over a `picture` that is spread, without the products by its zeros.
View write_spread_convolution(Tape& tape, const op::Conv& layer, const View& picture, const Spread& spread,
                              const Shape& shape);
View write_dense(Tape& tape, const op::Dense& layer, const View& source, const Shape& shape);
/// The result's axes lie in this `order`, if it leaves them matrices.
View write_matrix_product(Tape& tape, const View& left, const View& right, const Order& order);

}  // namespace harrow::simd::channels
