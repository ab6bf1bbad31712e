#include "fuzz/strategies/strategy.h"

namespace harrow {

Target resolve_target(const SpecSearch& spec, std::int64_t index, std::span<const float> position,
                      Engine& engine) {
  const Targets& targets = spec.plan->targets();
  if (targets.listable()) return targets.at(index);
  const std::vector<float> point = point_in(*spec.plan->hull(), position);
  std::vector<float> results(engine.dimensions().outputs);
  engine.evaluate({.lanes = 1, .inputs = point, .outputs = results});
  const std::vector<double> inputs(point.begin(), point.end());
  const std::vector<double> outputs(results.begin(), results.end());
  return targets.nearest({inputs, outputs});
}

}  // namespace harrow
