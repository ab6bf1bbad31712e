#pragma once

#include <span>
#include "engine/simd/channels/step.h"

// What a Product does to each element, before and after its multiplications.
namespace harrow::simd::channels {

/// The byte that stands for no change.
constexpr std::uint8_t kZeroByte = 128;

/// Values less their anchor, which may be null, and then times their factors.
struct Changes {
  /// It must begin where the factors do.
  [[nodiscard]] Changes part(std::int64_t first, std::int64_t length) const {
    return {values + first, anchor == nullptr ? nullptr : anchor + first, length, factors};
  }

  const float* values;
  const Half* anchor;
  std::int64_t count;
  /// They repeat.
  std::span<const float> factors;
};

/// The unit in which bytes can count all of them. It is not finite if one of them is not.
float unit_for(const Changes& changes);
void round_to_bytes(const Changes& changes, float unit, std::uint8_t* bytes, std::uint8_t zero = kZeroByte);
/// Both, for each row of so many elements.
void round_rows(const Changes& changes, std::int64_t length, std::uint8_t* bytes, float* units);

/// Raises each of `greatest` to the magnitude of the value in its place, times `factor`.
void raise_to_magnitudes(const float* values, float factor, std::span<float> greatest);

void narrow(const float* values, std::int64_t count, Half* halves);

/// Rows of sums on their way to a target.
struct Sums {
  /// Floats; or with `row_units`, 32-bit integers.
  const void* sums;
  std::int64_t rows;
  std::int64_t length;
  float* target;
  bool accumulates;

  /// These may be null. Floats get the bias and become the anchor; integers are added to the anchor, or else
  /// to the bias.
  const float* bias = nullptr;
  Half* anchor = nullptr;

  /// An integer less its column's zero counts in its row's unit times its column's.
  const float* row_units = nullptr;
  const float* column_units = nullptr;
  const std::int32_t* zeros = nullptr;
};

void deliver(const Sums& sums);

}  // namespace harrow::simd::channels
