#pragma once

#include <variant>

#include "engine/simd/channels/step.h"
#include "model/graph.h"

namespace harrow::simd::channels {

/// A function of each element, and its smoothed slope there. The three views are dense and run alike.
class Activation : public LocalStep {
 public:
  using Function = std::variant<op::Unary, op::Step>;

  /// Unless the pass is exact, slopes that are never far above 1 are kept as halves. They are most of what
  /// waits in memory for the backward pass.
  static bool keeps_halves(const Function& function);

  Activation(const Function& function, const View& source, const View& values, const View& slopes, int kink)
      : LocalStep({source}, {values, slopes}), function_(function), kink_(kink) {}

  void run_on(const Frame& frame, Range range) const override;
  [[nodiscard]] std::int64_t grain() const override { return 1; }

 private:
  Function function_;
  int kink_;
};

/// A gradient times slopes that may be halves.
class HalfSlopes : public LocalStep {
 public:
  HalfSlopes(const View& gradient, const View& slopes, const View& target, bool adds)
      : LocalStep({gradient, slopes}, {target}, adds) {}

  void run_on(const Frame& frame, Range range) const override;
  [[nodiscard]] std::int64_t grain() const override { return 1; }
};

}  // namespace harrow::simd::channels
