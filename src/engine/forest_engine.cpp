#include "engine/forest_engine.h"

#include <algorithm>

namespace harrow {

void ForestEngine::evaluate(const Pass& pass) {
  const auto inputs = static_cast<size_t>(dimensions().inputs);
  const auto outputs = static_cast<size_t>(dimensions().outputs);
  if (forest().outputs.size() < outputs ||
      std::ranges::count(forest().outputs, ForestOutput::Curve::kOther, &ForestOutput::curve) > 0)
    OrtEngine::evaluate(pass);
  pool().for_each(pass.lanes, [&](size_t lane, int /*thread*/) {
    const std::vector<double> values = forest().outputs_at(pass.inputs.subspan(lane * inputs, inputs));
    for (size_t i = 0; i < std::min(outputs, values.size()); ++i) {
      if (forest().outputs[i].curve != ForestOutput::Curve::kOther)
        pass.outputs[lane * outputs + i] = static_cast<float>(values[i]);
    }
  });
  std::ranges::fill(pass.gradients, 0.0F);
}

}  // namespace harrow
