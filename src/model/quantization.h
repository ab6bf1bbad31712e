#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "model/graph.h"
#include "model/trees.h"

namespace harrow {

/// How a model sees one input x. If it has bins, then only as `rounding(scale * x + shift)`. If it is split,
/// then only by which of the `thresholds` it lies between.
struct Quantization {
  enum class Kind : std::uint8_t { kUnused, kBinned, kSplit, kContinuous };
  Kind kind = Kind::kUnused;
  op::Unary::Kind rounding = op::Unary::Kind::kFloor;
  float scale = 1;
  float shift = 0;
  /// Rising. An input of any kind may have some.
  std::vector<float> thresholds;

  bool operator==(const Quantization&) const = default;
};

/// What a model does with the nodes of its graph, beyond what the graph shows.
struct Uses {
  /// Each element is looked up among some keys.
  struct Lookup {
    int node;
    Floats keys;
  };

  /// Outputs, and what something that could not be lowered reads.
  std::vector<int> observed;
  std::vector<Trees> trees;
  std::vector<Lookup> lookups;
  /// Some node has room for more rows than the model may give.
  bool has_open_sizes = false;
};

struct InputUses {
  /// For each input; or nothing, if none has bins or thresholds.
  std::vector<Quantization> quantization;
  /// The rising keys of the inputs that are looked up as they are.
  std::map<std::uint32_t, std::vector<double>> categories;
};

/// `graph` may be a part of a model.
InputUses trace_inputs(const Graph& graph, const Uses& uses);

}  // namespace harrow
