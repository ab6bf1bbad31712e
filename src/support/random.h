#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace harrow {

/// SplitMix64 with the few distributions that the search needs. Unlike the standard library's, they give
/// the same numbers everywhere, and the whole state is one word, which a checkpoint can hold.
class Random {
 public:
  /// Different streams of one seed are unrelated.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix(mix(seed) + stream)) {}

  [[nodiscard]] std::uint64_t state() const { return state_; }
  void set_state(std::uint64_t state) { state_ = state; }

  std::uint64_t bits() { return mix(state_ += 0x9E3779B97F4A7C15); }

  /// In [0, count).
  size_t below(size_t count) { return static_cast<size_t>(bits() % count); }

  /// In [0, 1).
  float uniform() { return static_cast<float>(bits() >> 40) * 0x1p-24F; }
  float uniform(float low, float high) { return low + (high - low) * uniform(); }
  float log_uniform(float low, float high) { return low * std::exp(uniform() * std::log(high / low)); }
  bool chance(float probability) { return uniform() < probability; }

  /// Standard normal, to within what a search can tell: a binomial of 32 coins, smoothed by a uniform.
  /// It needs no logarithm, which matters because a start mutation draws one for each input.
  float normal() {
    const std::uint64_t word = bits();
    const auto coins = static_cast<float>(std::popcount(static_cast<std::uint32_t>(word)));
    const float jitter = static_cast<float>(word >> 40) * 0x1p-24F;
    return (coins + jitter - 16.5F) * 0.351726F;  // 1 / sqrt(32/4 + 1/12)
  }

 private:
  static std::uint64_t mix(std::uint64_t word) {
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB;
    return word ^ (word >> 31);
  }

  std::uint64_t state_;
};

}  // namespace harrow
