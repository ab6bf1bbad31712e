#pragma once

#include "engine/simd/channels/step.h"
#include "model/graph.h"

// Steps along the last axis. Their views are dense, run alike, and have that axis innermost.
namespace harrow::simd::channels {

class RowStep : public LocalStep {
 public:
  using LocalStep::LocalStep;

  [[nodiscard]] std::int64_t grain() const override { return targets[0].shape.back(); }
  [[nodiscard]] double cycles() const override { return 3 * Step::cycles(); }
};

/// With a second source, which is the gradient of the result, it gives that of the first.
class Normalization : public RowStep {
 public:
  Normalization(op::Normalize layer, std::vector<View> read, const View& target, bool adds = false)
      : RowStep(std::move(read), {target}, adds), layer_(std::move(layer)) {}

  void run_on(const Frame& frame, Range range) const override;

 private:
  op::Normalize layer_;
};

/// At the temperature that goes with the kink's width.
class Softmax : public RowStep {
 public:
  Softmax(const View& source, const View& target, int kink) : RowStep({source}, {target}), kink_(kink) {}

  void run_on(const Frame& frame, Range range) const override;

 private:
  int kink_;
};

class SoftmaxGradient : public RowStep {
 public:
  SoftmaxGradient(const View& gradient, const View& softmax, const View& target, bool adds)
      : RowStep({gradient, softmax}, {target}, adds) {}

  void run_on(const Frame& frame, Range range) const override;
};

/// Gives each of the neurons in the target its value. They are the innermost axis of the dense source.
class NeuronReader : public Step {
 public:
  NeuronReader(const View& source, const View& target) : Step({source}, {target}) {}

  void run(const Frame& frame, const Progress& progress) const override;
};

}  // namespace harrow::simd::channels
