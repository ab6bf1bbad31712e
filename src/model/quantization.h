#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/graph.h"

namespace harrow {

/// How a model sees one input x. If it has bins, then only as `rounding(scale * x + shift)`.
struct Quantization {
  enum class Kind : std::uint8_t { kUnused, kBinned, kContinuous };
  Kind kind = Kind::kUnused;
  op::Unary::Kind rounding = op::Unary::Kind::kFloor;
  float scale = 1;
  float shift = 0;

  bool operator==(const Quantization&) const = default;
};

/// The quantization of each input, or nothing if none has bins. `graph` may be a part of a model, whose rest
/// reads the nodes `observed`.
std::vector<Quantization> find_quantization(const Graph& graph, std::span<const int> observed);

}  // namespace harrow
