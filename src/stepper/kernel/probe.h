#pragma once

#include "engine/engine.h"
#include "stepper/kernel/kernel_stepper.h"

namespace harrow::kernel {

/// Shows what the kernel computes, through chunks like any others, so that it can be checked as an engine is.
/// It gives outputs, and for each input 1 if its true gradient is positive and else 0.
class Probe : public Engine {
 public:
  /// `binding` must outlive it.
  Probe(const Binding& binding, const Dimensions& dimensions) : Engine(dimensions), binding_(binding) {}

  [[nodiscard]] std::string_view name() const override { return "kernel"; }
  [[nodiscard]] int natural_batch(int /*threads*/) const override { return 1; }
  [[nodiscard]] double work(int lanes) const override { return lanes * dimensions().flops; }
  void evaluate(const Pass& pass) override;

 private:
  void read_outputs(std::span<const float> point, std::span<float> outputs) const;
  void read_directions(std::span<const float> point, std::span<const float> weights,
                       std::span<float> directions) const;

  const Binding& binding_;
};

}  // namespace harrow::kernel
