#pragma once

#include <span>
#include <vector>

#include "forest/cells.h"
#include "forest/condition.h"

namespace harrow {

/// What is left of a forest for one case: the leaves that its cells reach, and what each adds to the slack of
/// a condition. A *combination* gives each variable a cell, and so each tree a leaf.
///
/// Its variables are those of Cells that a tree is left to test, and its cells those that they tell apart. A
/// condition's term in an input becomes one more tree, with the most that the term can be in each cell.
class PrunedForest {
 public:
  using Combination = std::vector<int>;
  static constexpr int kLeaf = -1;

  /// A branch's first child is the next node.
  struct Node {
    int variable = kLeaf;
    /// The cells from this one on go to the second child. A branch that turns more often has the complement
    /// of its number in `turn_lists`.
    int turn = 0;
    int second = 0;
    double value = 0;
  };
  struct Tree {
    int root, condition;
    /// The most branches on the way to a leaf.
    int depth;
  };
  struct Variable {
    /// Its cells' place in `costs`.
    int first, count;
    /// The cell that is nearest to the centre.
    int home;
    /// Those that test it.
    std::vector<int> trees;
  };

  /// `cells` is not empty, and must outlive it.
  PrunedForest(const Forest& forest, const Cells& cells, std::vector<Condition> all);

  /// Rising. Each changes the child that cells go to.
  [[nodiscard]] std::span<const int> turns_of(const Node& branch) const {
    return branch.turn >= 0 ? std::span(&branch.turn, 1) : turn_lists[~branch.turn];
  }
  [[nodiscard]] int child_for(int branch, int cell) const {
    const Node& node = nodes[branch];
    return (node.turn >= 0 ? cell >= node.turn : has_turned(node, cell)) ? node.second : branch + 1;
  }
  [[nodiscard]] Combination home() const;
  /// By condition.
  [[nodiscard]] std::vector<double> slacks_at(const Combination& combination) const;
  /// Its point that is nearest to the centre, moved as far as the conditions on inputs need. For `is_clear`,
  /// see Cells::clear_value().
  [[nodiscard]] std::vector<double> point_of(const Combination& combination, bool is_clear = false) const;

  std::vector<Condition> conditions;
  /// By condition, the part of its slack that is the same for all combinations.
  std::vector<double> offsets;
  std::vector<Node> nodes;
  std::vector<std::vector<int>> turn_lists;
  std::vector<Tree> trees;
  std::vector<Variable> variables;
  /// Those of a combination's cells must not add up to more than `budget`.
  std::vector<double> costs;
  double budget;

 private:
  class Pruner;
  [[nodiscard]] bool has_turned(const Node& branch, int cell) const;
  void drop_unused_cells();

  const Cells& cells_;
  /// By variable of `cells_`: its number here or -1, and the cell that stands for each of its cells here.
  std::vector<int> numbers_;
  std::vector<std::vector<int>> kept_;
};

}  // namespace harrow
