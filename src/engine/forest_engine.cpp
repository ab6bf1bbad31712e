#include "engine/forest_engine.h"

#include <algorithm>
#include <cmath>

namespace harrow {

void ForestEngine::evaluate(const Pass& pass) {
  const auto inputs = static_cast<size_t>(dimensions().inputs);
  const auto outputs = static_cast<size_t>(dimensions().outputs);
  pool().for_each(pass.lanes, [&](size_t lane, int /*thread*/) {
    const std::vector<double> values = forest().outputs_at(pass.inputs.subspan(lane * inputs, inputs));
    for (size_t i = 0; i < outputs; ++i)
      pass.outputs[lane * outputs + i] = i < values.size() ? static_cast<float>(values[i]) : NAN;
  });
  std::ranges::fill(pass.gradients, 0.0F);
}

}  // namespace harrow
