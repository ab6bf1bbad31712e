#pragma once

#include <vector>

#include "stepper/lanes.h"

namespace harrow {

/// A lane's Start, worked out on the host. One object can serve many lanes in turn, with no allocation.
struct StartState {
  void make(const Lanes& lanes, const Lane& lane);
  /// Only for `count` inputs from `first` on.
  void make(const Lanes& lanes, const Lane& lane, size_t first, size_t count);

  /// The episode's own bounds: all or a part of the lane's box. Its positions lie between these.
  std::vector<float> lower, upper;
  std::vector<float> position;
  std::vector<float> strides;
};

/// Turns a position that a stepper gave for `lane` into one in `box`.
void convert_position(const Lanes& lanes, const Lane& lane, const Box& box, std::span<float> position);

}  // namespace harrow
