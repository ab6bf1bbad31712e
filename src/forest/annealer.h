#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "forest/pruned_forest.h"
#include "support/random.h"

namespace harrow {

/// Looks for a combination that meets all conditions, by simulated annealing. A step weighs every cell of one
/// variable, with the leaves' values in a gradient's place, and draws one. In a ball, cost has a price, which
/// rises while the combination lies outside.
class Annealer {
 public:
  using Combination = PrunedForest::Combination;

  /// It begins at the forest's home. Both arguments must outlive it.
  Annealer(const PrunedForest& forest, Random& random);

  /// Steps once on each variable. At a `heat` of 0 it takes the best cell, and at 1 nearly any. Returns
  /// whether best() is new.
  bool sweep(double heat);
  /// Goes back to best().
  void return_to_best();

  /// The best that it has seen within the ball, or else the home.
  [[nodiscard]] const Combination& best() const { return best_; }
  /// Whether that leaves no slack below 0.
  [[nodiscard]] bool has_hit() const { return best_merit_.is_hit; }

  /// Takes each variable of a hit as near to its home as leaves it clearly one.
  Combination drawn_in(const Combination& hit);

  /// The nodes that it has visited.
  [[nodiscard]] std::int64_t work() const { return work_; }

 private:
  struct Merit {
    bool is_hit = false;
    double score = -kInfinity;

    auto operator<=>(const Merit&) const = default;
  };

  void go_to(const Combination& combination);
  void spread(int node, int variable, int first, int last, double* changes);
  /// Fills `slacks_by_cell_`.
  void weigh(int variable);
  [[nodiscard]] Merit merit_of(const double* slacks, size_t stride) const;
  void move(int variable, int cell);
  bool step(int variable, double temperature);

  const PrunedForest& forest_;
  Random& random_;
  /// What one variable can do to the slack, roughly.
  double scale_ = 0;
  /// By condition, the weight of its slack below 0 and above.
  std::vector<std::pair<double, double>> weights_;
  double price_ = 0;
  std::vector<int> order_;

  Combination own_, best_;
  std::vector<double> slacks_;
  double spent_ = 0;
  Merit best_merit_;
  /// [condition][cell, and one more]
  std::vector<double> slacks_by_cell_;
  std::vector<double> odds_;
  std::int64_t work_ = 0;
};

}  // namespace harrow
