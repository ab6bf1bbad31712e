#pragma once

#include <cstdint>

namespace harrow {

/// An episode's random numbers. Each is a hash of the key and a counter, so a device draws them all at once,
/// and the host can draw the same ones. The arithmetic also fits in LibTorch's signed 64 bits.
struct CounterRandom {
  static constexpr std::uint32_t kFirstFactor = 0x21F0AAAD;
  static constexpr std::uint32_t kSecondFactor = 0x735A2D97;
  /// Of the sum in normal().
  static constexpr float kMean = 510.5F;
  static constexpr float kDeviation = 147.8F;

  CounterRandom() = default;
  explicit CounterRandom(std::uint64_t key)
      : origin(static_cast<std::uint32_t>(key)), increment(static_cast<std::uint32_t>(key >> 32) | 1) {}

  [[nodiscard]] std::uint32_t word(std::uint32_t counter) const {
    std::uint32_t x = origin + counter * increment;
    x = (x ^ (x >> 16)) * kFirstFactor;
    x = (x ^ (x >> 15)) * kSecondFactor;
    return x ^ (x >> 15);
  }

  /// In [0, 1).
  static float uniform(std::uint32_t word) {
    return static_cast<float>(static_cast<int>(word >> 8)) * 0x1p-24F;
  }

  /// Standard normal, to within what a search can tell: the sum of the four bytes, smoothed by a uniform.
  static float normal(std::uint32_t word) {
    const auto sum =
        static_cast<int>((word & 0xFF) + ((word >> 8) & 0xFF) + ((word >> 16) & 0xFF) + (word >> 24));
    return (static_cast<float>(sum) + uniform(word) - kMean) * (1 / kDeviation);
  }

  std::uint32_t origin = 0;
  std::uint32_t increment = 1;
};

}  // namespace harrow
