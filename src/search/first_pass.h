#pragma once

#include <cstdint>

#include "problem/domain.h"

namespace harrow {

/// The least search after which an unbroken row has *survived*. It does not depend on the budget.
struct FirstPass {
  /// The steps of a gradient episode from the centre; and of one in each box, where disjuncts have their own.
  static constexpr int kSteps = 16;
  static constexpr int kStepsPerBox = 8;
  /// Without gradients: the points that find about as much. Transforms take the least of these in any case.
  static constexpr std::int64_t kLeastPoints = 256;

  FirstPass() = default;
  explicit FirstPass(const Domain& domain);

  [[nodiscard]] int steps() const { return boxes == 1 ? kSteps : kStepsPerBox; }

  std::int64_t boxes = 1;
  /// Those that can move by more than a trifle.
  std::int64_t free_inputs = 0;
  std::int64_t points = kLeastPoints;
};

}  // namespace harrow
