#pragma once

#include <chrono>

namespace harrow {

/// Wall-clock seconds since it was made, counted on from `already`.
class Stopwatch {
 public:
  explicit Stopwatch(double already = 0) : already_(already) {}

  [[nodiscard]] double seconds() const {
    return already_ + std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  double already_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace harrow
