#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "spec/disjuncts.h"
#include "spec/spec.h"

namespace harrow {

/// An input that follows from others: it is a slack of its own plus a sum of `sources`, kept within its
/// bounds. A source that is dependent itself stands for its slack. The slack of an equality has one value.
struct InputConstraint {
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
struct InputConstraints {
  /// By rising input.
  std::vector<InputConstraint> all;
  /// The comparisons that they stand for, by rising address.
  std::vector<const Comparison*> comparisons;

  [[nodiscard]] bool empty() const { return all.empty(); }
  [[nodiscard]] bool is_dependent(std::uint32_t input) const {
    return std::ranges::binary_search(all, input, {}, &InputConstraint::input);
  }
  /// Visits the clause's comparisons that they do not stand for.
  template <typename Visit>
  void for_each_other(const Clause& clause, const Visit& visit) const {
    auto next = std::ranges::lower_bound(comparisons, clause.comparisons.data());
    for (const Comparison& comparison : clause.comparisons) {
      while (next != comparisons.end() && std::less()(*next, &comparison)) ++next;
      if (next == comparisons.end() || *next != &comparison) visit(comparison);
    }
  }

  /// Turns the slacks in a point into the dependent inputs. Its elements are `stride` apart.
  void apply(float* point, size_t stride, std::vector<float>& scratch) const {
    scratch.clear();
    for (const InputConstraint& constraint : all) {
      float sum = point[constraint.input * stride];
      for (const Term& source : constraint.sources)
        sum += static_cast<float>(source.coefficient) * point[source.index * stride];
      scratch.push_back(std::clamp(sum, constraint.lower, constraint.upper));
    }
    for (size_t i = 0; i < all.size(); ++i) point[all[i].input * stride] = scratch[i];
  }

  /// Passes each dependent input's gradient on to its sources.
  void pass_back(float* gradient, size_t stride, std::vector<float>& scratch) const {
    scratch.clear();
    for (const InputConstraint& constraint : all) scratch.push_back(gradient[constraint.input * stride]);
    for (size_t i = 0; i < all.size(); ++i) {
      for (const Term& source : all[i].sources)
        gradient[source.index * stride] += static_cast<float>(source.coefficient) * scratch[i];
    }
  }
};

/// Finds the pairs of comparisons in `disjunct` that hold one sum of inputs from both sides, and solves each
/// for one input. `bounds` has an entry for each input.
InputConstraints find_input_constraints(const Disjunct& disjunct, std::span<const Bound> bounds);

}  // namespace harrow
