#pragma once

#include "coverage/coverage.h"
#include "engine/engine.h"
#include "model/neurons.h"
#include "stepper/lanes.h"
#include "support/random.h"

namespace harrow::testing {

/// Up to three alternatives of up to three rows, some of which read inputs or multiply.
inline MarginFunction random_margin_function(const Dimensions& size, Random& random) {
  MarginFunction margin_function;
  for (size_t alternatives = 1 + random.below(3); alternatives > 0; --alternatives) {
    for (size_t rows = 1 + random.below(3); rows > 0; --rows) {
      for (size_t terms = 1 + random.below(2); terms > 0; --terms) {
        const bool input = random.chance(0.2F);
        margin_function.terms.push_back(
            {input, static_cast<int>(random.below(input ? size.inputs : size.outputs)), random.normal()});
        if (random.chance(0.2F))
          margin_function.terms.push_back({false, static_cast<int>(random.below(size.outputs)), 1, true});
      }
      margin_function.rows.push_back({static_cast<int>(margin_function.terms.size()), random.normal()});
    }
    margin_function.alternative_ends.push_back(static_cast<int>(margin_function.rows.size()));
  }
  return margin_function;
}

/// An empty coverage under the criterion `name`, with a made-up profile of two classes.
inline Coverage coverage_for(const Graph& graph, std::string_view name) {
  const auto neurons = static_cast<size_t>(neuron_count(graph));
  Profile profile{.layers = layer_widths(graph),
                  .threshold = 0.3,
                  .low = std::vector(neurons, 0.05F),
                  .high = std::vector(neurons, 1.5F),
                  .classes = {{0}, {1}}};
  for (size_t neuron = 0; neuron < neurons; ++neuron)
    profile.classes[neuron % 2].critical.push_back(static_cast<int>(neuron));
  Coverage coverage;
  coverage.adopt({CriterionChoice::named(name, {}, 3), profile.layers, &profile}, graph.outputs());
  return coverage;
}

/// Gives the lanes a second view, which repeats some inputs and drops others.
inline void add_a_view(Lanes& lanes) {
  lanes.views.resize(2 * static_cast<size_t>(lanes.inputs));
  for (int input = 0; input < lanes.inputs; ++input) {
    lanes.views[input] = input;
    lanes.views[lanes.inputs + input] = input / 2;
  }
}

/// Gives each lane new step sizes and a leak and, with probability `fresh_share`, a new episode in a box of
/// its own.
inline void refill_at_random(Lanes& lanes, const Dimensions& size, float fresh_share, Random& random) {
  for (float& step : lanes.sizes) step = random.uniform(0, 0.1F);
  for (float& leak : lanes.leaks) leak = random.chance(0.5F) ? 0 : random.uniform(0, 0.1F);
  for (int lane = 0; lane < lanes.count; ++lane) {
    for (int step = 1; step < Chunk::kMostSteps && !lanes.views.empty(); step += 2)
      lanes.view_numbers[lane * Chunk::kMostSteps + step] = random.chance(0.5F) ? 1 : 0;
    lanes.sets[lane] = lane % 3;
    lanes.fresh[lane] = random.chance(fresh_share) ? 1 : 0;
    if (lanes.fresh[lane] == 0) continue;
    for (int i = 0; i < lanes.inputs; ++i) {
      lanes.of(lanes.starts, lane)[i] = random.uniform();
      lanes.of(lanes.lower, lane)[i] = random.uniform(-1, 0);
      lanes.of(lanes.upper, lane)[i] =
          lanes.of(lanes.lower, lane)[i] + (random.chance(0.1F) ? 0 : random.uniform(0, 2));
      lanes.of(lanes.strides, lane)[i] = random.uniform(0.3F, 1);
    }
    Box box;
    if (random.chance(0.3F))
      box.constraints.all.push_back(
          {.input = 0, .sources = {{.index = 1, .coefficient = random.normal()}}, .lower = -9, .upper = 9});
    lanes.boxes[lane] = std::make_shared<const Box>(box);
    lanes.margin_functions[lane] = random_margin_function(size, random);
    lanes.softness[lane] = random.uniform(0.1F, 1);
    lanes.step_rules[lane] = random.chance(0.5F) ? StepRule{0.8F} : StepRule{random.uniform(), 1.2F, 0.5F};
  }
}

}  // namespace harrow::testing
