#include "fuzz/confirmer.h"

#include <algorithm>

namespace harrow {

std::vector<Tensor> Confirmer::inputs_at(const Spec& spec, std::span<const float> point) {
  std::vector<double> values(point.begin(), point.end());
  if (input_type() ==
      ElementType::kFloat64) {  // the search is in float32, which a narrow interval may not hold
    for (const Bound& range : hull(spec))
      values[range.input] = std::min(std::max(values[range.input], range.low), range.high);
  }
  return replayer().shape_inputs(values);
}

Confirmer::Replay Confirmer::replay(const SpecPlan& plan, std::span<const Tensor> inputs) {
  Replay replay{replayer().run(inputs), {}};
  const std::vector<double> x = flatten(inputs);
  const std::vector<double> y = flatten(replay.outputs);
  plan.check_fit(model_->path, x.size(), y.size());
  replay.judgement = judge(plan.spec().formula, {x, y, input_type()});
  return replay;
}

const Replayer& Confirmer::replayer() {
  if (!replayer_) replayer_ = std::make_unique<Replayer>(*model_);
  return *replayer_;
}

ElementType Confirmer::input_type() const {
  const bool wide = std::ranges::any_of(model_->inputs,
                                        [](const Port& port) { return port.type == ElementType::kFloat64; });
  return wide ? ElementType::kFloat64 : ElementType::kFloat32;
}

}  // namespace harrow
