#pragma once

#include "stepper/kernel/job.h"

// A dense layer in shared memory, forward and backward. Each *task* is kQuad neurons in kQuad lanes, which
// one thread sums in registers: two loads of 16 bytes feed 16 multiply-adds.
// NOLINTBEGIN(modernize-avoid-c-arrays): see support/freestanding.h
namespace harrow::kernel {

struct alignas(16) Quad {
  float at[kQuad];
};

inline int quads_in(int count) {
  return (count + kQuad - 1) / kQuad;
}

/// A matrix in shared memory.
struct QuadRows {
  Quad* first;
  int row_quads;

  Quad& operator()(int row, int quad) const { return first[row * row_quads + quad]; }
};

inline QuadRows rows_at(float* shared, int place, int columns) {
  return {reinterpret_cast<Quad*>(shared + place), quads_in(columns)};
}

inline void add_multiple(Quad& sum, float weight, const Quad& values) {
  HARROW_UNROLL
  for (int lane = 0; lane < kQuad; ++lane) sum.at[lane] = fmaf(weight, values.at[lane], sum.at[lane]);
}

/// Applies the layer's ReLU, and returns its slopes; see simd::Ramp.
inline Quad rectify(Quad& values, const Quad& steepness, const Quad& at_zero, float leak) {
  Quad slopes{};
  HARROW_UNROLL
  for (int lane = 0; lane < kQuad; ++lane) {
    const float x = values.at[lane];
    const float ramp = fminf(fmaxf(fmaf(x, steepness.at[lane], at_zero.at[lane]), 0), 1);
    slopes.at[lane] = fmaf(ramp, 1 - leak, leak);
    const float below = leak == 0 ? 0 : leak * x;
    values.at[lane] = x < 0 ? below : x;
  }
  return slopes;
}

/// `from` and `to` are places in shared memory.
inline void forward_task(float* shared, const Layout& layout, const Layer& layer, int from, int to,
                         int task) {
  const QuadRows sources = rows_at(shared, from, layout.lanes);
  const QuadRows weights = rows_at(shared, layer.weights, layer.width);
  const int lanes = task % sources.row_quads;
  const int neurons = task / sources.row_quads;
  Quad sums[kQuad];
  HARROW_UNROLL
  for (int i = 0; i < kQuad; ++i) {
    const float bias = shared[layer.bias + kQuad * neurons + i];
    sums[i] = {{bias, bias, bias, bias}};
  }
  for (int input = 0; input < layer.depth; ++input) {
    const Quad x = sources(input, lanes);
    const Quad w = weights(input, neurons);
    HARROW_UNROLL
    for (int i = 0; i < kQuad; ++i) add_multiple(sums[i], w.at[i], x);
  }
  if (layer.kink >= 0) {
    const QuadRows ramps = rows_at(shared, layout.ramps, layout.lanes);
    const Quad steepness = ramps(2 * layer.kink, lanes);
    const Quad at_zero = ramps(2 * layer.kink + 1, lanes);
    const QuadRows slopes = rows_at(shared, layer.slopes, layout.lanes);
    HARROW_UNROLL
    for (int i = 0; i < kQuad; ++i)
      slopes(kQuad * neurons + i, lanes) = rectify(sums[i], steepness, at_zero, layer.leak);
  }
  const QuadRows targets = rows_at(shared, to, layout.lanes);
  HARROW_UNROLL
  for (int i = 0; i < kQuad; ++i) targets(kQuad * neurons + i, lanes) = sums[i];
}

/// From the gradient before the layer's ReLU to that before the ReLU of the layer below, whose `slopes` are
/// -1 if it has none.
inline void backward_task(float* shared, const Layout& layout, const Layer& layer, int slopes, int from,
                          int to, int task) {
  const QuadRows sources = rows_at(shared, from, layout.lanes);
  const QuadRows weights = rows_at(shared, layer.weights, layer.width);
  const int lanes = task % sources.row_quads;
  const int first = task / sources.row_quads * kQuad;
  Quad sums[kQuad] = {};
  for (int neurons = 0; neurons < weights.row_quads; ++neurons) {
    Quad gradients[kQuad];
    HARROW_UNROLL
    for (int j = 0; j < kQuad; ++j) gradients[j] = sources(kQuad * neurons + j, lanes);
    HARROW_UNROLL
    for (int i = 0; i < kQuad; ++i) {
      const Quad w = weights(first + i, neurons);
      HARROW_UNROLL
      for (int j = 0; j < kQuad; ++j) add_multiple(sums[i], w.at[j], gradients[j]);
    }
  }
  const QuadRows targets = rows_at(shared, to, layout.lanes);
  HARROW_UNROLL
  for (int i = 0; i < kQuad; ++i) {
    if (slopes >= 0) {
      const Quad slope = rows_at(shared, slopes, layout.lanes)(first + i, lanes);
      HARROW_UNROLL
      for (int lane = 0; lane < kQuad; ++lane) sums[i].at[lane] *= slope.at[lane];
    }
    targets(first + i, lanes) = sums[i];
  }
}

}  // namespace harrow::kernel
// NOLINTEND(modernize-avoid-c-arrays)
