#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/ort/replayer.h"
#include "fuzz/spec_plan.h"
#include "model/model.h"
#include "spec/judge.h"

namespace harrow {

/// The only judge of findings: it replays a candidate alone in ONNX Runtime, and evaluates the whole formula.
/// Its methods throw InputError if ONNX Runtime refuses the model.
class Confirmer {
 public:
  explicit Confirmer(std::shared_ptr<const Model> model) : model_(std::move(model)) {}

  /// A point of the search as the model's inputs.
  std::vector<Tensor> inputs_at(const Spec& spec, std::span<const float> point);

  struct Replay {
    std::vector<Tensor> outputs;
    Judgement judgement;
  };
  Replay replay(const SpecPlan& plan, std::span<const Tensor> inputs);

 private:
  /// Made when first needed: most models of a suite never have a candidate.
  const Replayer& replayer();
  /// float32 only if all inputs are.
  [[nodiscard]] ElementType input_type() const;

  std::shared_ptr<const Model> model_;
  std::unique_ptr<Replayer> replayer_;
};

}  // namespace harrow
