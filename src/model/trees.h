#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace harrow {

/// What a leaf adds to one sum.
struct Vote {
  int sum;
  float weight;
};

/// One of ONNX's tree ensembles, as its file has it. Its trees test features, and add votes to a few sums.
struct Trees {
  /// Of a feature against a threshold; kAmong may have several.
  enum class Test : std::uint8_t { kAtMost, kBelow, kAtLeast, kAbove, kAmong };
  static constexpr int kLeaf = -1;

  struct Node {
    int feature = kLeaf;
    Test test = Test::kAtMost;
    /// What the test gives for NaN.
    bool holds_if_missing = false;
    /// Its part of `thresholds`, or for a leaf of `votes`.
    int first = 0, count = 0;
    int if_true = 0, if_false = 0;
  };

  [[nodiscard]] std::span<const float> thresholds_of(const Node& branch) const {
    return std::span(thresholds).subspan(branch.first, branch.count);
  }
  [[nodiscard]] std::span<const Vote> votes_of(const Node& leaf) const {
    return std::span(votes).subspan(leaf.first, leaf.count);
  }

  std::vector<Node> nodes;
  std::vector<int> roots;
  std::vector<float> thresholds;
  std::vector<Vote> votes;
  /// The nodes of the model's graph that hold its features, and that stand for its sums. The second is an
  /// op::Input.
  int features = 0, sums = 0;
};

}  // namespace harrow
