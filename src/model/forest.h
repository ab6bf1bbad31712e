#pragma once

#include <array>
#include <span>
#include <vector>

#include "model/forest_outputs.h"

namespace harrow {

/// A model of trees whose tests are on its own inputs: the scalers and encoders before them have been folded
/// in. It is exact in float32, but for the order in which votes are added.
struct Forest {
  /// Throws Unsupported if a feature comes from several inputs, or no output is a ForestOutput.
  Forest(const Graph& graph, std::span<const Trees> ensembles);

  static constexpr int kLeaf = -1;
  /// A value goes to the child whose number is the parity of the node's cuts that are at most that value.
  struct Node {
    int input = kLeaf;
    /// Its part of `places`, which has at least one cut, or for a leaf of `votes`.
    int first = 0, count = 0;
    /// The first of those cuts.
    float cut = 0;
    std::array<int, 2> children{};
    int child_if_missing = 0;
  };
  struct Tree {
    int root;
    /// Those that it votes for.
    std::vector<int> sums;
  };

  [[nodiscard]] std::span<const float> cuts_of(const Node& branch) const {
    return std::span(places).subspan(branch.first, branch.count);
  }
  [[nodiscard]] std::span<const Vote> votes_of(const Node& leaf) const {
    return std::span(votes).subspan(leaf.first, leaf.count);
  }
  /// Which of the branch's children `value` goes to: 0 or 1.
  [[nodiscard]] int side_of(const Node& branch, float value) const;
  [[nodiscard]] std::vector<double> outputs_at(std::span<const float> point) const;

  std::vector<Node> nodes;
  std::vector<Tree> trees;
  std::vector<float> places;
  std::vector<Vote> votes;
  /// By input, all its cuts, rising. They part it into *cells*, whose points no tree tells apart.
  std::vector<std::vector<float>> cuts;
  /// By sum, more than adding its votes in float32 is likely to be off by.
  std::vector<double> roundings;
  std::vector<ForestOutput> outputs;
};

}  // namespace harrow
