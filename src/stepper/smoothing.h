#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "engine/engine.h"
#include "region/box.h"
#include "support/random.h"

// How wide each Kink is in a lane: its *spread* in the lane's box, times the lane's temperature.
namespace harrow {

struct Temperatures {
  float bends = 0;
  float jumps = 0;

  [[nodiscard]] float of(const Kink& kink) const { return kink.kind == Kink::Kind::kBend ? bends : jumps; }
  [[nodiscard]] bool smooth_any(std::span<const Kink> kinks) const {
    return std::ranges::any_of(kinks, [&](const Kink& kink) { return of(kink) > 0; });
  }
};

/// True slopes wherever they say anything.
constexpr Temperatures kJumpsOnly{.jumps = 0.5F};

struct Annealing {
  Temperatures first;
  /// Each step multiplies the temperatures by these.
  Temperatures cooling{1, 1};
};

/// Turns a `direction` into the corner of `box` that lies that way, no farther off than its ball reaches.
void take_corner(const Box& box, std::span<float> direction);

/// The forward passes that one box's spreads take.
int corners_for_spreads(const Dimensions& size);

/// For each box and Kink, how far the box moves what the kink reads: the standard deviation over a few random
/// corners, averaged over its elements. Where that is 0 or not finite, it is 1.
std::vector<Floats> measure_spreads(Engine& engine, std::span<const Box* const> boxes, Random& random);

}  // namespace harrow
