#pragma once

#include <span>

#include "search/strategies/strategy.h"

// Keeps episodes to what their domain asks beyond what a stepper sees to: its quality limits, a ball in a
// norm that the steppers do not know, and its grid.
namespace harrow {

/// Whether apply_host_limits() has anything to do.
bool has_limits_beyond_boxes(const RegionRule& rule);

/// For a fresh lane. A lane that `climbs` has its box drawn in toward the original, to its row's reach;
/// another has its start moved into that reach, and onto the grid.
void apply_host_limits(Episode& episode, Lanes& lanes, Lane& lane, bool climbs,
                       std::span<const ElementType> types);

/// Whether `position`, the best of an episode that has ended, meets the limits. The row's reach then
/// grows, and else it shrinks, to where this point would have.
bool meets_host_limits(const Episode& episode, std::span<const float> position,
                       std::span<const ElementType> types);

}  // namespace harrow
