#pragma once

#include <memory>

#include "engine/simd/channels/convolution.h"

// All that oneDNN does for Harrow. Each call runs on its own thread, and several threads may call at once.
namespace harrow::simd::channels {

/// What one core does in a cycle.
struct Processor {
  static const Processor& here();
  /// For any other than an x86 with AVX2, oneDNN may have only plain loops.
  [[nodiscard]] bool is_served() const { return byte_gain > 1; }

  /// In one vector.
  int floats;
  /// Multiply-adds of bytes, for each one of floats.
  int byte_gain;
  /// A greater weight could overflow the 16 bits in which some processors add two products.
  float greatest_weight;
};

/// Runs a Convolution of one image that has its padding around it, without a bias.
class Convolver {
 public:
  /// With `bytes`, which are signed and stand for the filter's weights, it takes unsigned bytes to 32-bit
  /// sums. Without, it takes floats to floats.
  Convolver(const Convolution& convolution, const Filter& filter, const std::uint8_t* bytes = nullptr);

  void operator()(const void* source, void* target) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// One of its strides is 1.
struct Matrix {
  std::int64_t rows, columns;
  std::int64_t row_stride, column_stride;
};

/// The product of two matrices of floats, as they lie in memory. The result's columns are neighbours.
class Multiplier {
 public:
  Multiplier(const Matrix& left, const Matrix& right, const Matrix& result, bool accumulates);

  void operator()(const float* left, const float* right, float* result) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace harrow::simd::channels
