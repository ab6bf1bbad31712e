#include "forest/pruned_forest.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace harrow {
namespace {

/// The most that `terms`, which are of one variable, add up to in `cell`.
double most_in(const Cells::Cell& cell, const Cells::Variable& variable, std::span<const Term> terms) {
  double at_low = 0;
  double at_high = 0;
  for (const Term& term : terms) {
    at_low += term.coefficient * variable.value_of(term.index, cell.low);
    at_high += term.coefficient * variable.value_of(term.index, cell.high);
  }
  return std::max(at_low, at_high);
}

std::map<int, std::vector<Term>> by_variable(std::span<const Term> terms, const Cells& cells) {
  std::map<int, std::vector<Term>> parts;
  for (const Term& term : terms) parts[cells.variable_of(term.index)].push_back(term);
  return parts;
}

}  // namespace

/// Appends trees, whose nodes still have the variables and cells of Cells.
class PrunedForest::Pruner {
 public:
  Pruner(PrunedForest& pruned, const Forest& forest)
      : pruned_(pruned), nodes_(pruned.nodes), forest_(forest), cells_(pruned.cells_) {
    for (const Cells::Variable& variable : cells_.variables()) {
      spans_.push_back({0, static_cast<int>(variable.cells.size()) - 1, variable.cells.front().key,
                        variable.cells.back().key,
                        !variable.options.empty() || variable.cells[0].key == kMissing});
    }
  }

  void add(int condition) {
    const Condition& own = pruned_.conditions[condition];
    factors_.assign(forest_.roundings.size(), 0);
    for (const auto& [sum, factor] : own.leaves.factors) factors_[sum] = factor;
    joins_leaves_ = own.deciding_sums.empty();
    const auto matters = [&](int sum) {
      return factors_[sum] != 0 || (!joins_leaves_ && own.deciding_sums.contains(sum));
    };
    for (const Forest::Tree& tree : forest_.trees) {
      if (std::ranges::any_of(tree.sums, matters)) add_tree(condition, [&] { return prune(tree.root); });
    }
    for (const auto& [variable, terms] : by_variable(own.inputs, cells_))
      add_tree(condition, [&] { return tabulate(variable, terms, 0, spans_[variable].last); });
  }

 private:
  /// The cells of a variable that reach the node at hand, and the keys of the first and the last.
  struct Span {
    int first, last;
    float least, most;
    /// Its keys are not its inputs' values in their order.
    bool is_special;
  };

  template <typename Grow>
  void add_tree(int condition, const Grow& grow) {
    const auto root = static_cast<int>(nodes_.size());
    if (const int depth = grow(); depth > 0) return pruned_.trees.push_back({root, condition, depth});
    pruned_.offsets[condition] += nodes_.back().value;
    nodes_.pop_back();
  }

  /// This and the next two return the depth of what they append. Two like leaves may become one.
  template <typename First, typename Second>
  int add_branch(int variable, int turn, const First& first, const Second& second) {
    const size_t own = nodes_.size();
    nodes_.push_back({variable, turn});
    int depth = first();
    nodes_[own].second = static_cast<int>(nodes_.size());
    depth = std::max(depth, second());
    if (depth > 0 || !joins_leaves_ || nodes_[own + 1].value != nodes_[own + 2].value) return depth + 1;
    nodes_[own] = nodes_.back();
    nodes_.resize(own + 1);
    return 0;
  }

  int tabulate(int variable, std::span<const Term> terms, int first, int last) {
    const Cells::Variable& own = cells_.variables()[variable];
    if (first == last) {
      nodes_.push_back({.value = most_in(own.cells[first], own, terms)});
      return 0;
    }
    const int turn = (first + last + 1) / 2;
    return add_branch(
        variable, turn, [&] { return tabulate(variable, terms, first, turn - 1); },
        [&] { return tabulate(variable, terms, turn, last); });
  }

  int prune(int place) {
    while (true) {
      const Forest::Node& node = forest_.nodes[place];
      if (node.input == Forest::kLeaf) break;
      const int variable = cells_.variable_of(node.input);
      const Span& span = spans_[variable];
      if (span.is_special || node.count > 1) return prune_by_cells(node, variable);
      if (node.cut > span.least && node.cut <= span.most) {
        const std::span cells = std::span(cells_.variables()[variable].cells).first(span.last + 1);
        const auto turn =
            std::ranges::lower_bound(cells.subspan(span.first), node.cut, {}, &Cells::Cell::key);
        return part(variable, static_cast<int>(&*turn - cells.data()), node.children[0], node.children[1]);
      }
      place = node.children[node.cut <= span.least ? 1 : 0];
    }
    double value = 0;
    for (const auto& [sum, weight] : forest_.votes_of(forest_.nodes[place])) value += factors_[sum] * weight;
    nodes_.push_back({.value = value});
    return 0;
  }

  int part(int variable, int turn, int below, int above) {
    const std::vector<Cells::Cell>& cells = cells_.variables()[variable].cells;
    const Span whole = spans_[variable];
    const auto within = [&](int first, int last, int place) {
      spans_[variable] = {first, last, cells[first].key, cells[last].key, whole.is_special};
      const int depth = prune(place);
      spans_[variable] = whole;
      return depth;
    };
    return add_branch(
        variable, turn, [&] { return within(whole.first, turn - 1, below); },
        [&] { return within(turn, whole.last, above); });
  }

  int prune_by_cells(const Forest::Node& node, int variable) {
    const Cells::Variable& own = cells_.variables()[variable];
    const auto side_of = [&](int cell) {
      return forest_.side_of(node, static_cast<float>(own.value_of(node.input, own.cells[cell].key)));
    };
    const Span& span = spans_[variable];
    const int side = side_of(span.first);
    std::vector<int> turns;
    for (int cell = span.first + 1; cell <= span.last; ++cell) {
      if ((side_of(cell) != side) == (turns.size() % 2 == 0)) turns.push_back(cell);
    }
    const int first = node.children[side];
    const int second = node.children[1 - side];
    if (turns.empty()) return prune(first);
    if (turns.size() == 1) return part(variable, turns[0], first, second);
    pruned_.turn_lists.push_back(std::move(turns));
    return add_branch(
        variable, -static_cast<int>(pruned_.turn_lists.size()), [&] { return prune(first); },
        [&] { return prune(second); });
  }

  PrunedForest& pruned_;
  std::vector<Node>& nodes_;
  const Forest& forest_;
  const Cells& cells_;
  std::vector<Span> spans_;
  /// By sum, in the condition at hand.
  std::vector<double> factors_;
  bool joins_leaves_ = true;
};

PrunedForest::PrunedForest(const Forest& forest, const Cells& cells, std::vector<Condition> all)
    : conditions(std::move(all)), budget(cells.budget()), cells_(cells) {
  Pruner pruner(*this, forest);
  for (const Condition& condition : conditions) {
    offsets.push_back(condition.leaves.bias);
    pruner.add(static_cast<int>(offsets.size()) - 1);
  }
  drop_unused_cells();
  for (int tree = 0; tree < std::ssize(trees); ++tree) {
    const int end = tree + 1 < std::ssize(trees) ? trees[tree + 1].root : static_cast<int>(nodes.size());
    for (const Node& node : std::span(nodes).first(end).subspan(trees[tree].root)) {
      if (node.variable == kLeaf) continue;
      if (std::vector<int>& own = variables[node.variable].trees; own.empty() || own.back() != tree)
        own.push_back(tree);
    }
  }
}

/// Of neighbours that no branch parts, it keeps the nearest to the centre.
void PrunedForest::drop_unused_cells() {
  const std::vector<Cells::Variable>& all = cells_.variables();
  std::vector<std::vector<int>> places(all.size());  // by cell, 1 for a turn; and then its new number
  for (size_t i = 0; i < all.size(); ++i) places[i].resize(all[i].cells.size());
  for (const Node& node : nodes) {
    for (const int turn : node.variable == kLeaf ? std::span<const int>() : turns_of(node))
      places[node.variable][turn] = 1;
  }
  kept_.assign(all.size(), {0});
  for (size_t i = 0; i < all.size(); ++i) {
    const auto distance = [&](int cell) {
      return std::pair(all[i].cells[cell].cost, all[i].cells[cell].change);
    };
    std::vector<int>& kept = kept_[i];
    for (int cell = 1; cell < std::ssize(places[i]); ++cell) {
      if (places[i][cell] != 0) kept.push_back(cell);
      if (distance(cell) < distance(kept.back())) kept.back() = cell;
      places[i][cell] = static_cast<int>(kept.size()) - 1;
    }
    numbers_.push_back(kept.size() > 1 ? static_cast<int>(variables.size()) : kLeaf);
    if (kept.size() == 1) {
      budget -= all[i].cells[kept[0]].cost;
      continue;
    }
    variables.push_back({static_cast<int>(costs.size()), static_cast<int>(kept.size()),
                         static_cast<int>(std::ranges::min_element(kept, {}, distance) - kept.begin())});
    for (const int cell : kept) costs.push_back(all[i].cells[cell].cost);
  }
  for (Node& node : nodes) {
    if (node.variable == kLeaf) continue;
    for (int& turn : node.turn >= 0 ? std::span(&node.turn, 1) : turn_lists[~node.turn])
      turn = places[node.variable][turn];
    node.variable = numbers_[node.variable];
  }
}

bool PrunedForest::has_turned(const Node& branch, int cell) const {
  const std::span<const int> turns = turns_of(branch);
  return (std::ranges::upper_bound(turns, cell) - turns.begin()) % 2 == 1;
}

PrunedForest::Combination PrunedForest::home() const {
  Combination combination;
  combination.reserve(variables.size());
  for (const Variable& variable : variables) combination.push_back(variable.home);
  return combination;
}

std::vector<double> PrunedForest::slacks_at(const Combination& combination) const {
  std::vector<double> slacks = offsets;
  for (const Tree& tree : trees) {
    int node = tree.root;
    while (nodes[node].variable != kLeaf) node = child_for(node, combination[nodes[node].variable]);
    slacks[tree.condition] += nodes[node].value;
  }
  return slacks;
}

std::vector<double> PrunedForest::point_of(const Combination& combination, bool is_clear) const {
  constexpr int kRounds = 8;
  const std::vector<Cells::Variable>& all = cells_.variables();
  const auto cell_of = [&](size_t i) -> const Cells::Cell& {
    return all[i].cells[kept_[i][numbers_[i] == kLeaf ? 0 : combination[numbers_[i]]]];
  };
  std::vector<double> values(all.size());
  for (int i = 0; i < std::ssize(all); ++i)
    values[i] = is_clear ? cells_.clear_value(i, cell_of(i)) : cell_of(i).value;
  const bool reads_inputs =
      std::ranges::any_of(conditions, [](const Condition& one) { return !one.inputs.empty(); });
  const std::vector<double> slacks = reads_inputs ? slacks_at(combination) : std::vector<double>();
  for (size_t turn = 0; turn < kRounds * slacks.size(); ++turn) {
    const Condition& condition = conditions[turn % slacks.size()];
    const std::map<int, std::vector<Term>> parts = by_variable(condition.inputs, cells_);
    double lack = condition.doubt - slacks[turn % slacks.size()];
    for (const auto& [i, terms] : parts)
      lack +=
          most_in(cell_of(i), all[i], terms) - most_in({.low = values[i], .high = values[i]}, all[i], terms);
    for (const auto& [i, terms] : parts) {
      double slope = 0;
      for (const Term& term : terms) slope += term.coefficient;
      if (lack <= 0 || slope == 0 || !all[i].options.empty()) continue;
      const double moved = cells_.rounded(i, cell_of(i), values[i] + lack / slope, slope);
      lack -= slope * (moved - std::exchange(values[i], moved));
    }
  }
  return cells_.point_at(values);
}

}  // namespace harrow
