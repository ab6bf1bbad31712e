#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/graph.h"

namespace harrow {

/// How a model sees one input x. If it has cells, then only as `rounding(scale * x + shift)`.
struct Grid {
  enum class Kind : std::uint8_t { kUnused, kCells, kContinuous };
  Kind kind = Kind::kUnused;
  op::Unary::Kind rounding = op::Unary::Kind::kFloor;
  float scale = 1;
  float shift = 0;

  bool operator==(const Grid&) const = default;
};

/// The grid of each input, or nothing if none has cells. `graph` may be a part of a model, whose rest reads
/// the nodes `observed`.
std::vector<Grid> find_grids(const Graph& graph, std::span<const int> observed);

}  // namespace harrow
