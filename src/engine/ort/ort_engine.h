#pragma once

#include <memory>
#include <vector>

#include "engine/engine.h"
#include "engine/ort/ort_samples.h"
#include "support/thread_pool.h"

namespace harrow {

/// Runs whatever ONNX Runtime can, one lane at a time, with no gradients and no neurons.
class OrtEngine : public Engine {
 public:
  OrtEngine(const Model& model, const OrtSamples& reference, ThreadPool& pool);

  [[nodiscard]] std::string_view name() const override { return "ort"; }
  [[nodiscard]] bool has_gradients() const override { return false; }
  [[nodiscard]] int natural_batch(int threads) const override { return 8 * threads; }
  [[nodiscard]] double work(int lanes) const override;
  void evaluate(const Pass& pass) override;

  struct Values {
    std::vector<double> outputs;
    /// See Answer.
    std::vector<double> decided;
  };
  /// One point, in the model's own precision. Thread-safe. Outputs that the model fails to give there are
  /// NaN. Throws ModelTooSlow.
  [[nodiscard]] Values values_at(std::span<const double> point) const;

  [[nodiscard]] ThreadPool& pool() const { return pool_; }

 private:
  std::shared_ptr<const Replayer> replayer_;
  ThreadPool& pool_;
};

}  // namespace harrow
