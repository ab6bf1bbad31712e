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

inline Box random_box(int inputs, Random& random) {
  Box box;
  for (int i = 0; i < inputs; ++i) {
    box.lower.push_back(random.uniform(-1, 0));
    box.upper.push_back(box.lower.back() + (random.chance(0.1F) ? 0 : random.uniform(0.1F, 2)));
  }
  if (random.chance(0.3F))
    box.constraints.all.push_back(
        {.input = 0, .sources = {{.index = 1, .coefficient = random.normal()}}, .lower = -9, .upper = 9});
  return box;
}

/// A ball that is smaller than the box, around any of its points.
inline Box with_random_ball(Box box, Norm norm, Random& random) {
  Ball ball{norm, norm == Norm::kL0 ? static_cast<float>(1 + random.below(3)) : random.uniform(0.05F, 0.3F)};
  for (size_t i = 0; i < box.lower.size(); ++i) {
    ball.centre.push_back(point_at(random.chance(0.3F) ? 0 : random.uniform(), box.lower[i], box.upper[i]));
    ball.weights.push_back(random.uniform(0.5F, 2));
  }
  box.constraints = {};
  box.ball = std::make_shared<const Ball>(std::move(ball));
  return box;
}

inline Start random_start(Lanes& lanes, Random& random) {
  std::vector<float> seed(lanes.inputs);
  std::ranges::generate(seed, [&] { return random.uniform(); });
  const auto move = static_cast<Start::Move>(random.below(static_cast<size_t>(Start::Move::kNearby) + 1));
  return {move, move == Start::Move::kScatter ? kNoEntry : lanes.seeds.add(seed), random.uniform(0.05F, 0.3F),
          random.uniform(0, 0.1F)};
}

/// Gives each lane, with probability `fresh_share`, a new episode in a box of its own.
inline void refill_at_random(Lanes& lanes, const Dimensions& size, float fresh_share, Random& random) {
  lanes.trim_tables(0);
  lanes.fresh.clear();
  for (int lane = 0; lane < lanes.count(); ++lane) {
    if (!random.chance(fresh_share)) continue;
    lanes.fresh.push_back(lane);
    std::vector<float> spreads(size.kinks.size());
    std::ranges::generate(spreads, [&] { return random.uniform(0.1F, 1); });
    lanes.all[lane] = {lanes.boxes.add(random_box(lanes.inputs, random)),
                       lanes.margin_functions.add(random_margin_function(size, random)),
                       random_start(lanes, random),
                       {random.uniform(0.05F, 0.2F), random.chance(0.5F) ? 0 : 30},
                       random.chance(0.5F)
                           ? StepRule{0.8F}
                           : StepRule{random.uniform(), 1.2F, 0.5F, random.uniform(0.1F, 0.25F)},
                       random.chance(0.2F) ? kNoEntry : lanes.spreads.add(spreads),
                       {{random.uniform(0, 0.5F), random.uniform(0.1F, 1)},
                        {random.uniform(0.8F, 1), random.uniform(0.9F, 1)}},
                       random.chance(0.5F) ? 0 : random.uniform(0.1F, 1),
                       lane % 3,
                       CounterRandom(random.bits())};
  }
}

}  // namespace harrow::testing
