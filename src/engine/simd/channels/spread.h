#pragma once

#include <optional>

#include "model/graph.h"

namespace harrow::simd::channels {

/// A picture with zeros between its pixels, which is how a transposed convolution is lowered.
struct Spread {
  /// The node of the picture itself, and those that only spread it.
  int picture;
  std::vector<int> nodes{};
  /// On each axis, pixel i goes to `first + stride * i`, unless that lies outside.
  Window::Pair first{0, 0};
  Window::Pair stride{1, 1};
};

/// That of the operand of node `id`, if it is a convolution with a stride of 1. See Graph::sole_readers().
std::optional<Spread> spread_under(const Graph& graph, const std::vector<int>& readers, int id);

}  // namespace harrow::simd::channels
