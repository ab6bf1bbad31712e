#pragma once

#include <optional>
#include <vector>

#include "model/graph.h"
#include "stepper/kernel/job.h"

namespace harrow::kernel {

/// An H100's, which is the most that any GPU gives a block.
constexpr size_t kMostSharedBytes = size_t{227} << 10;

/// A graph as the kernel holds it.
struct Network {
  /// Nothing unless `graph` is a chain of dense layers, each with a ReLU, a leaky one or none, which fits in
  /// `shared_bytes` with a few lanes. The inputs may be scaled and shifted first.
  static std::optional<Network> of(const Graph& graph, size_t shared_bytes);

  Layout layout{};
  /// What lies from Layout::weights to Layout::points.
  std::vector<float> weights;
};

/// Whether it could hold `graph`, but for a last Softmax, which most specs let the search leave out.
bool fits(const Graph& graph);

}  // namespace harrow::kernel
