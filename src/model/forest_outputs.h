#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "model/graph.h"
#include "model/trees.h"

namespace harrow {

/// A linear function of the sums that a model's trees vote for. Those are numbered through all its Trees.
struct LeafSum {
  std::map<int, double> factors;
  double bias = 0;

  LeafSum& add(const LeafSum& other, double factor);
  [[nodiscard]] double at(std::span<const double> sums) const;
};

/// One output of a model of trees: `scale * curve(sum) + shift`. A line has its scale and shift in its sum.
struct ForestOutput {
  enum class Curve : std::uint8_t {
    kLine,
    kSigmoid,
    kExp,
    kSoftmax,
    /// Nothing is known of it, as of a label.
    kOther
  };

  LeafSum sum;
  Curve curve = Curve::kLine;
  double scale = 1, shift = 0;
  /// All three or more sums of its softmax, whose outputs share this.
  std::shared_ptr<const std::vector<LeafSum>> logits;

  /// NaN for kOther.
  [[nodiscard]] double at(std::span<const double> sums) const;
};

/// Throws Unsupported unless some output of `graph` has that form.
std::vector<ForestOutput> forest_outputs(const Graph& graph, std::span<const Trees> ensembles);

}  // namespace harrow
