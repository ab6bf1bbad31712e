#pragma once

#include "engine/engine.h"
#include "fuzz/steppers/lanes.h"
#include "support/random.h"

namespace harrow::testing {

/// Up to three alternatives of up to three rows, some of which read inputs or multiply.
inline Goal random_goal(const Dimensions& size, Random& random) {
  Goal goal;
  for (size_t alternatives = 1 + random.below(3); alternatives > 0; --alternatives) {
    for (size_t rows = 1 + random.below(3); rows > 0; --rows) {
      for (size_t terms = 1 + random.below(2); terms > 0; --terms) {
        const bool input = random.chance(0.2F);
        goal.terms.push_back(
            {input, static_cast<int>(random.below(input ? size.inputs : size.outputs)), random.normal()});
        if (random.chance(0.2F))
          goal.terms.push_back({false, static_cast<int>(random.below(size.outputs)), 1, true});
      }
      goal.rows.push_back({static_cast<int>(goal.terms.size()), random.normal()});
    }
    goal.alternative_ends.push_back(static_cast<int>(goal.rows.size()));
  }
  return goal;
}

/// Gives each lane new step sizes and a leak and, with probability `fresh_share`, a new episode in a box of
/// its own.
inline void refill_at_random(Lanes& lanes, const Dimensions& size, float fresh_share, Random& random) {
  for (float& step : lanes.sizes) step = random.uniform(0, 0.1F);
  for (float& leak : lanes.leaks) leak = random.chance(0.5F) ? 0 : random.uniform(0, 0.1F);
  for (int lane = 0; lane < lanes.count; ++lane) {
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
      box.ties.ties.push_back(
          {.input = 0, .sources = {{.index = 1, .coefficient = random.normal()}}, .lower = -9, .upper = 9});
    lanes.boxes[lane] = std::make_shared<const Box>(box);
    lanes.goals[lane] = random_goal(size, random);
    lanes.softness[lane] = random.uniform(0.1F, 1);
    lanes.gaits[lane] = random.chance(0.5F) ? Gait{0.8F} : Gait{random.uniform(), 1.2F, 0.5F};
  }
}

}  // namespace harrow::testing
