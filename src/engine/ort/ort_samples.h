#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/engine.h"
#include "engine/ort/replayer.h"

namespace harrow {

/// The largest difference, over the largest of `expected`.
double relative_error(std::span<const float> outputs, std::span<const double> expected);

/// Random point number `index`, from 0 to 1 or at categories that the model knows.
std::vector<double> usual_point(const Model& model, size_t index);

/// What ONNX Runtime makes of a model at a few points: the shapes of its outputs, and values to hold the
/// other engines to.
class OrtSamples {
 public:
  /// Makes point number `index`.
  using Points = std::function<std::vector<double>(size_t index)>;

  /// Takes the first few of `count` points, or all if the outputs' shapes may vary. Those on which the model
  /// fails are left out. Throws InputError if that is all of them, or if the model is random.
  OrtSamples(std::shared_ptr<const Replayer> replayer, size_t count, const Points& point_at);
  /// At usual points.
  explicit OrtSamples(const Model& model);
  /// At a point whose outputs are known, for a model of which one_is_enough().
  OrtSamples(std::shared_ptr<const Replayer> replayer, std::span<const double> point,
             std::vector<Tensor> outputs);
  static bool one_is_enough(const Model& model);

  [[nodiscard]] const std::shared_ptr<const Replayer>& replayer() const { return replayer_; }
  /// Where the shapes depend on the input, the largest that were seen.
  [[nodiscard]] const std::vector<Tensor>& outputs() const { return outputs_; }
  [[nodiscard]] bool are_finite() const;

  /// How far the engine's outputs are from ONNX Runtime's, relative to the largest: the median over the
  /// points, since a sign that flips in the last digit changes a binarized network's outputs outright.
  /// With `on_logits`, the engine leaves out a last Softmax.
  [[nodiscard]] double error_of(Engine& engine, bool on_logits = false) const;

  static constexpr size_t kPoints = 5;

 private:
  std::shared_ptr<const Replayer> replayer_;
  bool has_open_sizes_;
  std::vector<Tensor> outputs_;
  std::vector<float> points_;
  std::vector<std::vector<double>> results_;
};

}  // namespace harrow
