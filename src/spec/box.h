#pragma once

#include <span>
#include <vector>

#include "spec/spec.h"
#include "spec/targets.h"

namespace harrow {

/// The float32 values that each input may take. Bounds are rounded inward; an interval that holds no float32
/// becomes its nearest one.
struct Box {
  std::vector<float> lower;
  std::vector<float> upper;
  /// Some interval is empty. Its input is pinned, so the box can still be evaluated.
  bool empty = false;

  bool operator==(const Box&) const = default;
};

/// For each input, the smallest interval that holds it in every disjunct.
std::vector<Bound> hull(const Spec& spec);

/// `bounds` has one entry for each input.
Box round_inward(std::span<const Bound> bounds);

/// The box of one disjunct of `spec`.
Box box_of(const Spec& spec, const Target& target);

}  // namespace harrow
