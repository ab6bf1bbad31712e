#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/ort/replayer.h"
#include "model/model.h"
#include "spec/box.h"
#include "spec/judge.h"

namespace harrow {

/// The only judge of findings: it replays a candidate alone in ONNX Runtime, and evaluates the whole formula.
class Confirmer {
 public:
  Confirmer(std::shared_ptr<const Model> model, std::shared_ptr<const Replayer> replayer)
      : model_(std::move(model)), replayer_(std::move(replayer)) {}
  /// Throws InputError if ONNX Runtime refuses the model.
  explicit Confirmer(const std::shared_ptr<const Model>& model)
      : Confirmer(model, std::make_shared<const Replayer>(*model)) {}

  [[nodiscard]] const Model& model() const { return *model_; }

  /// A position of the search, or a point, as the model's inputs.
  [[nodiscard]] std::vector<Tensor> inputs_at(const Box& box, std::span<const float> position) const;
  [[nodiscard]] std::vector<Tensor> inputs_at(std::span<const double> point) const {
    return replayer_->shape_inputs(point);
  }

  struct Replay {
    std::vector<Tensor> outputs;
    Judgement judgement;
  };
  /// Throws InputError if the model fails on these inputs, and Misfit if it does not give the spec's outputs.
  [[nodiscard]] Replay replay(const Spec& spec, std::span<const Tensor> inputs) const;

  /// Whether the outputs at `sample` are unsafe, even if rounding has moved it out of the spec's box.
  [[nodiscard]] bool breaks_at(const Spec& spec, std::span<const double> sample) const;

 private:
  std::shared_ptr<const Model> model_;
  std::shared_ptr<const Replayer> replayer_;
};

}  // namespace harrow
