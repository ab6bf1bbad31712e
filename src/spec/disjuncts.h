#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "spec/judge.h"
#include "spec/spec.h"

namespace harrow {

/// One disjunct of a formula: the clauses met when one alternative of each choice is picked, the root first.
/// Their bounds and comparisons together imply the formula.
using Disjunct = std::vector<const Clause*>;

/// Numbers the disjuncts of a formula without expanding it. The formula must outlive this.
class Disjuncts {
 public:
  explicit Disjuncts(const Clause& formula);

  /// Saturates at kCountless.
  [[nodiscard]] std::uint64_t count() const { return count_; }
  static constexpr std::uint64_t kCountless = std::uint64_t{1} << 31;

  /// Whether a table with an entry for each disjunct is affordable. It is not when many choices multiply.
  [[nodiscard]] bool listable() const;

  /// Whether no alternative brings bounds or constraints of its own.
  [[nodiscard]] bool share_one_box() const { return share_one_box_; }

  /// `index` must be below count().
  [[nodiscard]] Disjunct at(std::uint64_t index) const;

  /// The disjunct that takes, in each choice, the alternative with the best margin at `values`.
  [[nodiscard]] Disjunct nearest(const Valuation& values) const;

 private:
  std::uint64_t index_clause(const Clause& clause);
  void collect(const Clause& clause, std::uint64_t index, Disjunct& disjunct) const;

  const Clause* formula_;
  /// For each alternative of a choice, the number of disjuncts up to and including its own.
  std::unordered_map<const Choice*, std::vector<std::uint64_t>> ends_;
  std::uint64_t clauses_ = 0;
  std::uint64_t count_ = 0;
  bool share_one_box_ = true;
};

/// Whether the formula only ever compares one output with another. Any order-preserving map of the outputs,
/// such as Softmax, can then be left out of the search.
bool only_orders_outputs(const Clause& formula);

}  // namespace harrow
