#pragma once

#include "engine/simd/channels/step.h"
#include "model/graph.h"

// All views are [N,C,H,W], and dense with the channels innermost.
namespace harrow::simd::channels {

class Pooling : public Step {
 public:
  Pooling(const op::Pool& layer, const View& source, const View& target)
      : Step({source}, {target}), layer_(layer) {}

  void run(const Frame& frame, const Progress& progress) const override;
  [[nodiscard]] double cycles() const override {
    return Step::cycles() * static_cast<double>(layer_.window.taps());
  }

 private:
  op::Pool layer_;
};

/// Adds to the target. It reads the result's gradient, and for a maximum then the operand and the result.
class PoolingGradient : public Step {
 public:
  PoolingGradient(const op::Pool& layer, std::vector<View> read, const View& target, int kink)
      : Step(std::move(read), {target}, /*adds=*/true), layer_(layer), kink_(kink) {}

  void run(const Frame& frame, const Progress& progress) const override;

 private:
  op::Pool layer_;
  int kink_;
};

}  // namespace harrow::simd::channels
