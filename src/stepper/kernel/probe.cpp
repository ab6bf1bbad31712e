#include "stepper/kernel/probe.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace harrow::kernel {
namespace {

/// Lanes that start at `point`, which is the lowest corner of their box.
Lanes lanes_at(std::span<const float> point, int count) {
  Lanes lanes(count, static_cast<int>(point.size()));
  Box box{.lower = {point.begin(), point.end()}};
  for (const float value : point) box.upper.push_back(value + std::max(std::abs(value), 1.0F));
  std::ranges::fill(lanes.all, Lane{.box = lanes.boxes.add(std::move(box)),
                                    .start = {.seed = lanes.seeds.add(std::vector(point.size(), 0.0F))},
                                    .schedule = {.size = 1}});
  lanes.fresh.resize(count);
  std::iota(lanes.fresh.begin(), lanes.fresh.end(), 0);
  return lanes;
}

}  // namespace

void Probe::evaluate(const Pass& pass) {
  const size_t inputs = dimensions().inputs;
  const size_t outputs = dimensions().outputs;
  for (size_t lane = 0; lane < static_cast<size_t>(pass.lanes); ++lane) {
    const std::span<const float> point = pass.inputs.subspan(lane * inputs, inputs);
    read_outputs(point, pass.outputs.subspan(lane * outputs, outputs));
    if (!pass.gradients.empty())
      read_directions(point, pass.output_weights.subspan(lane * outputs, outputs),
                      pass.gradients.subspan(lane * inputs, inputs));
  }
}

/// Each output is the margin of one lane.
void Probe::read_outputs(std::span<const float> point, std::span<float> outputs) const {
  Lanes lanes = lanes_at(point, dimensions().outputs);
  for (int output = 0; output < lanes.count(); ++output)
    lanes.all[output].margin_function = lanes.margin_functions.add({{{false, output, 1}}, {{1, 0}}, {1}});
  const Coverage none;
  const std::unique_ptr<Stepper> stepper = make_stepper(binding_, {});
  stepper->launch(lanes, {.gradients = false}, none);
  std::ranges::copy(stepper->finish().best_margins, outputs.begin());
}

/// One whole step takes each input with a positive gradient to its upper bound.
void Probe::read_directions(std::span<const float> point, std::span<const float> weights,
                            std::span<float> directions) const {
  Lanes lanes = lanes_at(point, 1);
  MarginFunction sum{.rows = {{dimensions().outputs, 0}}, .alternative_ends = {1}};
  for (int output = 0; output < dimensions().outputs; ++output)
    sum.terms.push_back({false, output, weights[output]});
  lanes.all[0].margin_function = lanes.margin_functions.add(std::move(sum));
  const Coverage none;
  const std::unique_ptr<Stepper> stepper = make_stepper(binding_, {});
  stepper->launch(lanes, {.steps = 2}, none);
  stepper->finish();
  std::ranges::copy(stepper->read(std::array{PointRequest{0, /*best=*/false}})[0], directions.begin());
}

}  // namespace harrow::kernel
