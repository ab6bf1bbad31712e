#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "forest/pruned_forest.h"

namespace harrow {

/// Goes through all combinations that meet all conditions, depth first. Each variable is held to a run of its
/// cells, and a condition's *bound* is its slack if every tree gave the best leaf that those reach. Runs are
/// parted where the best leaves disagree most, and given up when a bound falls below 0.
class BranchAndBound {
 public:
  /// One parting of a run, and the side that is being searched.
  struct Decision {
    int variable, turn;
    bool is_above;
    /// The other side has been searched.
    bool is_last = false;
  };
  /// How far a search has come. It is small, and another search of the same forest can go on from it.
  struct Progress {
    std::vector<Decision> path;
    bool is_over = false;
  };

  /// Both must outlive it.
  BranchAndBound(const PrunedForest& forest, Progress& progress);

  /// Bounds one set of runs, and parts it or leaves it. Returns whether it was a single combination of leaves
  /// with no bound below 0: hit(). The search must not be over.
  bool step();
  [[nodiscard]] const PrunedForest::Combination& hit() const { return hit_; }

  /// The nodes that it has visited.
  [[nodiscard]] std::int64_t work() const { return work_; }

 private:
  struct Run {
    int first, last;
  };
  /// What a tree's best leaf needs of a variable, and the least that the tree loses without it.
  struct Need {
    enum class Side : std::uint8_t { kBelow, kAbove, kScattered };
    int variable, turn;
    Side side;
    double regret;
  };
  struct Outlook {
    double best = 0;
    /// Its part of `needs_`.
    int first = 0, count = 0;
    bool is_stale = true;
  };

  [[nodiscard]] int turn_within(const PrunedForest::Node& branch) const;
  double best_under(int node);
  void refresh(int tree);
  void hold(int variable, Run run);
  void take(const Decision& decision);
  bool keep_within_budget();
  /// Narrows the runs by all that follows from the bounds. Returns false if one is below 0.
  bool propagate();
  /// Returns false if no tree has a choice left.
  bool choose(Decision& decision);
  void backtrack();

  const PrunedForest& forest_;
  Progress& progress_;
  std::vector<Run> runs_;
  /// The runs that have been replaced, and how many had been before each decision.
  std::vector<std::pair<int, Run>> trail_;
  std::vector<size_t> marks_;
  std::vector<Outlook> outlooks_;
  std::vector<Need> needs_;
  std::vector<double> bounds_;
  /// By branch, what the best leaf of its second child has over that of its first.
  std::vector<double> leads_;
  /// The trees that turn at each cell, and by cell where those begin.
  std::vector<int> turning_, turning_starts_;
  /// By cell, what is lost below that turn, and from it on.
  std::vector<double> losses_below_, losses_above_;
  PrunedForest::Combination hit_;
  std::int64_t work_ = 0;
};

}  // namespace harrow
