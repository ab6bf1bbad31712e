#include "fuzz/confirmer.h"

#include "fuzz/wiring.h"

namespace harrow {

std::vector<Tensor> Confirmer::inputs_at(const Box& box, std::span<const float> position) const {
  return inputs_at(exact_point_in(box, position, model_->input_types));
}

Confirmer::Replay Confirmer::replay(const Spec& spec, std::span<const Tensor> inputs) const {
  Replay replay{replayer_->run(inputs), {}};
  const std::vector<double> point = flatten(inputs);
  if (point.size() != spec.inputs) throw Misfit("the inputs are not those of the spec");
  check_outputs(spec, *model_, replay.outputs);
  replay.judgement = judge(spec.formula, {point, flatten(replay.outputs), model_->input_types});
  return replay;
}

bool Confirmer::breaks_at(const Spec& spec, std::span<const double> sample) const {
  return judge(spec.formula, {sample, flatten(replay(spec, inputs_at(sample)).outputs)}).holds;
}

}  // namespace harrow
