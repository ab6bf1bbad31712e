#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/graph.h"

namespace harrow {

/// A node whose true slope misleads a search, because it changes abruptly or vanishes. Engines smooth that
/// slope over a *width* w that each lane has for each kink. Values stay exact, and a width of 0 gives the
/// true slope.
///
/// - ReLU, leaky ReLU, clip: a corner's slope changes evenly, from kRamp * w before it to as far after it.
/// - Sigmoid, tanh: the slope of f(x / s), with s = hypot(1, w).
/// - Maximum, max pooling: the operands share the gradient, by weights that fall evenly from 1 at the
///   greatest to 0 at kRamp * w below it.
/// - Step: (above - below) / 2w / (1 + (x/w)^2 / 2)^2, which is near the slope of tanh(x/w).
/// - Floor, truncate, round: 1, the straight-through estimator.
/// - Softmax: the slope of t softmax(x / t), where t is the greatest of 1, w, and the range of x over
///   kSoftmaxRange. Attention always has its true slope.
/// - Lookup, by its index: the mean slope between the entries that lie w, rounded up, to either side.
struct Kink {
  static constexpr float kRamp = 2.5F;
  static constexpr float kSoftmaxRange = 8;
  /// Stands in for a narrower width in a division.
  static constexpr float kLeastWidth = 1e-30F;

  enum class Kind : std::uint8_t {
    /// Its true slope leads to a true peak, so smoothing must fade. These are the first three items above.
    kBend,
    /// Its true slope says nothing.
    kJump,
  };

  int node;
  Kind kind;
  /// See op::Unary.
  bool is_cast = false;
};

/// The operands of a kink's node whose spread sets its width.
std::span<const int> smoothed_operands(const Node& node);

/// In the order of their nodes.
std::vector<Kink> kinks_of(const Graph& graph);

}  // namespace harrow
