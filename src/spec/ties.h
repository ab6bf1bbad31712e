#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "spec/spec.h"
#include "spec/targets.h"

namespace harrow {

/// An input that follows from others: it is a slack of its own plus a sum of `sources`, kept within its
/// bounds. A source that is tied itself stands for its slack. The slack of an equality has one value.
struct Tie {
  std::uint32_t input = 0;
  std::vector<Term> sources;
  double least_slack = 0;
  double most_slack = 0;
  /// The input's own bounds, as float32.
  float lower = 0;
  float upper = 0;
  /// Its sources can be so far out that no slack brings it within those bounds.
  bool may_break = false;
};

/// Equalities and narrow bands between inputs, which no search would hit by luck, as a part of the input
/// layer.
struct Ties {
  /// By rising input.
  std::vector<Tie> ties;
  /// The comparisons that they stand for, by rising address.
  std::vector<const Comparison*> comparisons;

  [[nodiscard]] bool is_tied(std::uint32_t input) const {
    return std::ranges::binary_search(ties, input, {}, &Tie::input);
  }
  [[nodiscard]] bool covers(const Comparison& comparison) const {
    return std::ranges::binary_search(comparisons, &comparison);
  }

  /// Turns the slacks in a point into the tied inputs. Its elements are `stride` apart.
  void apply(float* point, size_t stride, std::vector<float>& scratch) const {
    scratch.clear();
    for (const Tie& tie : ties) {
      float sum = point[tie.input * stride];
      for (const Term& source : tie.sources)
        sum += static_cast<float>(source.coefficient) * point[source.index * stride];
      scratch.push_back(std::clamp(sum, tie.lower, tie.upper));
    }
    for (size_t i = 0; i < ties.size(); ++i) point[ties[i].input * stride] = scratch[i];
  }

  /// Passes each tied input's gradient on to its sources.
  void pass_back(float* gradient, size_t stride, std::vector<float>& scratch) const {
    scratch.clear();
    for (const Tie& tie : ties) scratch.push_back(gradient[tie.input * stride]);
    for (size_t i = 0; i < ties.size(); ++i) {
      for (const Term& source : ties[i].sources)
        gradient[source.index * stride] += static_cast<float>(source.coefficient) * scratch[i];
    }
  }
};

/// Finds the pairs of comparisons in `target` that hold one sum of inputs from both sides, and solves each
/// for one input. `bounds` has an entry for each input.
Ties find_ties(const Target& target, std::span<const Bound> bounds);

}  // namespace harrow
