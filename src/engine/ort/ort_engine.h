#pragma once

#include <functional>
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
  using Take = std::function<void(size_t point, const Values& values)>;
  /// In the model's own precision. Any thread may call `take`. Outputs that the model fails to give at a
  /// point are NaN. Throws ModelTooSlow.
  virtual void evaluate_exactly(std::span<const std::vector<double>> points, const Take& take);

  [[nodiscard]] ThreadPool& pool() const { return pool_; }

 protected:
  [[nodiscard]] const Replayer& replayer() const { return *replayer_; }

  /// Empty if the model fails, as for an index out of range, which other points avoid.
  template <typename Run>
  static auto unless_it_fails(const Run& run) -> decltype(run()) {
    try {
      return run();
    } catch (const ModelTooSlow&) {
      throw;
    } catch (const InputError&) {
      return {};
    }
  }

 private:
  std::shared_ptr<const Replayer> replayer_;
  ThreadPool& pool_;
};

}  // namespace harrow
