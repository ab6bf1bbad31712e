#pragma once

#include <functional>
#include <limits>
#include <span>

#include "support/tensors.h"

namespace harrow {

/// A margin that no formula can state, such as that of a detector's boxes. The host computes it, for a
/// stepper and for the oracle alike.
struct TaskMargin {
  /// It is 0 or more exactly where the row is broken. `slopes` is empty, or has a zero for each output and
  /// receives the direction in which to climb.
  using Function = std::function<double(std::span<const double> outputs, std::span<float> slopes)>;

  /// For a margin that must be above 0, and not just reach it.
  static double strictly(double margin) { return margin != 0 ? margin : -std::numeric_limits<float>::min(); }

  /// Outputs that are too few, or not finite, break nothing.
  [[nodiscard]] double read(std::span<const double> given, std::span<float> slopes = {}) const {
    if (given.size() < outputs || !all_finite(given)) return -std::numeric_limits<double>::infinity();
    return function(given.first(outputs), slopes);
  }

  size_t outputs;
  /// Threads may share it.
  Function function;
};

}  // namespace harrow
