#include "forest/branch_and_bound.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace harrow {

BranchAndBound::BranchAndBound(const PrunedForest& forest, Progress& progress)
    : forest_(forest),
      progress_(progress),
      leads_(forest.nodes.size()),
      turning_starts_(forest.costs.size() + 2),
      losses_below_(forest.costs.size()),
      losses_above_(forest.costs.size()) {
  for (const PrunedForest::Variable& variable : forest.variables) runs_.push_back({0, variable.count - 1});
  for (const PrunedForest::Tree& tree : forest.trees) {
    outlooks_.push_back({.first = static_cast<int>(needs_.size())});
    needs_.resize(needs_.size() + tree.depth);
  }
  const auto for_each_turn = [&](const auto& visit) {
    for (int node = 0, tree = 0; node < std::ssize(forest.nodes); ++node) {
      if (tree + 1 < std::ssize(forest.trees) && node == forest.trees[tree + 1].root) ++tree;
      const PrunedForest::Node& branch = forest.nodes[node];
      if (branch.variable == PrunedForest::kLeaf) continue;
      for (const int turn : forest.turns_of(branch))
        visit(forest.variables[branch.variable].first + turn, tree);
    }
  };
  for_each_turn([&](int cell, int /*tree*/) { ++turning_starts_[cell + 2]; });
  std::partial_sum(turning_starts_.begin(), turning_starts_.end(), turning_starts_.begin());
  turning_.resize(turning_starts_.back());
  for_each_turn([&](int cell, int tree) { turning_[turning_starts_[cell + 1]++] = tree; });
  for (const Decision& decision : progress.path) {
    propagate();
    take(decision);
  }
}

/// The first that parts the variable's run; 0 if there is none.
int BranchAndBound::turn_within(const PrunedForest::Node& branch) const {
  const Run run = runs_[branch.variable];
  if (branch.turn >= 0) return branch.turn > run.first && branch.turn <= run.last ? branch.turn : 0;
  const std::span<const int> turns = forest_.turns_of(branch);
  const auto next = std::ranges::upper_bound(turns, run.first);
  return next != turns.end() && *next <= run.last ? *next : 0;
}

double BranchAndBound::best_under(int node) {
  const PrunedForest::Node* const nodes = forest_.nodes.data();
  for (++work_; nodes[node].variable != PrunedForest::kLeaf; ++work_) {
    if (turn_within(nodes[node]) == 0) {
      node = forest_.child_for(node, runs_[nodes[node].variable].first);
      continue;
    }
    const double first = best_under(node + 1);
    const double second = best_under(nodes[node].second);
    leads_[node] = second - first;
    return std::max(first, second);
  }
  return nodes[node].value;
}

void BranchAndBound::refresh(int tree) {
  Outlook& outlook = outlooks_[tree];
  int node = forest_.trees[tree].root;
  outlook = {best_under(node), outlook.first, 0, /*is_stale=*/false};
  for (double regret = kInfinity; forest_.nodes[node].variable != PrunedForest::kLeaf; ++work_) {
    const PrunedForest::Node& branch = forest_.nodes[node];
    const int turn = turn_within(branch);
    if (turn == 0) {
      node = forest_.child_for(node, runs_[branch.variable].first);
      continue;
    }
    const bool is_second = leads_[node] > 0;
    regret = std::min(regret, std::abs(leads_[node]));
    const Need::Side side = is_second ? Need::Side::kAbove : Need::Side::kBelow;
    needs_[outlook.first + outlook.count++] = {branch.variable, turn,
                                               branch.turn >= 0 ? side : Need::Side::kScattered, regret};
    node = is_second ? branch.second : node + 1;
  }
}

/// The new run lies within the old one, or around it. Only a tree that turns in between can tell.
void BranchAndBound::hold(int variable, Run run) {
  const Run old = std::exchange(runs_[variable], run);
  const int* const starts = &turning_starts_[forest_.variables[variable].first + 1];
  for (const auto& [from, to] : {std::minmax(old.first, run.first), std::minmax(old.last, run.last)}) {
    for (int place = starts[from]; place < starts[to]; ++place) outlooks_[turning_[place]].is_stale = true;
  }
}

void BranchAndBound::take(const Decision& decision) {
  const Run run = runs_[decision.variable];
  marks_.push_back(trail_.size());
  trail_.emplace_back(decision.variable, run);
  hold(decision.variable,
       decision.is_above ? Run{decision.turn, run.last} : Run{run.first, decision.turn - 1});
}

bool BranchAndBound::keep_within_budget() {
  if (std::isinf(forest_.budget)) return true;
  const auto costs_of = [&](size_t i) { return &forest_.costs[forest_.variables[i].first]; };
  hit_.resize(runs_.size());
  double room = forest_.budget;
  for (size_t i = 0; i < runs_.size(); ++i) {
    const double* const costs = costs_of(i);
    hit_[i] = static_cast<int>(std::min_element(costs + runs_[i].first, costs + runs_[i].last + 1) - costs);
    room -= costs[hit_[i]];
    work_ += (runs_[i].last - runs_[i].first) / 2 + 1;
  }
  if (room < 0) return false;
  for (int i = 0; i < std::ssize(runs_); ++i) {
    const double* const costs = costs_of(i);
    Run run = runs_[i];
    while (costs[run.first] > costs[hit_[i]] + room) ++run.first;
    while (costs[run.last] > costs[hit_[i]] + room) --run.last;
    if (run.first == runs_[i].first && run.last == runs_[i].last) continue;
    trail_.emplace_back(i, runs_[i]);
    hold(i, run);
  }
  return true;
}

bool BranchAndBound::propagate() {
  for (size_t before = SIZE_MAX; before != trail_.size();) {
    if (!keep_within_budget()) return false;
    before = trail_.size();
    bounds_ = forest_.offsets;
    for (int tree = 0; tree < std::ssize(outlooks_); ++tree) {
      if (outlooks_[tree].is_stale) refresh(tree);
      bounds_[forest_.trees[tree].condition] += outlooks_[tree].best;
    }
    work_ += std::ssize(outlooks_);
    if (std::ranges::any_of(bounds_, [](double bound) { return bound < 0; })) return false;
    for (size_t tree = 0; tree < outlooks_.size(); ++tree) {
      for (const Need& need : std::span(needs_).subspan(outlooks_[tree].first, outlooks_[tree].count)) {
        if (need.regret <= bounds_[forest_.trees[tree].condition] || need.side == Need::Side::kScattered)
          break;
        const Run old = runs_[need.variable];
        const Run run = need.side == Need::Side::kAbove ? Run{std::max(old.first, need.turn), old.last}
                                                        : Run{old.first, std::min(old.last, need.turn - 1)};
        if (run.first > run.last) return false;
        if (run.first == old.first && run.last == old.last) continue;
        trail_.emplace_back(need.variable, old);
        hold(need.variable, run);
      }
    }
  }
  return true;
}

bool BranchAndBound::choose(Decision& decision) {
  constexpr double kLeastLoss = 1e-9;
  double total = 0;
  for (size_t tree = 0; tree < outlooks_.size(); ++tree) {
    const double weight = 1 / (bounds_[forest_.trees[tree].condition] + kLeastLoss);
    for (const Need& need : std::span(needs_).subspan(outlooks_[tree].first, outlooks_[tree].count)) {
      const double loss = (need.regret + kLeastLoss) * weight;
      const int cell = forest_.variables[need.variable].first + need.turn;
      if (need.side != Need::Side::kBelow) losses_below_[cell] += loss;
      if (need.side != Need::Side::kAbove) losses_above_[cell] += loss;
      total += loss;
    }
    work_ += outlooks_[tree].count;
  }
  if (total == 0) return false;
  // A parting that costs on one side only is worth little.
  constexpr double kFloorShare = 0.01;
  const double floor = kFloorShare * total / static_cast<double>(runs_.size());
  double best = 0;
  for (int i = 0; i < std::ssize(runs_); ++i) {
    double* const below = &losses_below_[forest_.variables[i].first];
    double* const above = &losses_above_[forest_.variables[i].first];
    double if_below = std::reduce(below + runs_[i].first + 1, below + runs_[i].last + 1);
    double if_above = 0;
    for (int turn = runs_[i].first + 1; turn <= runs_[i].last; ++turn) {
      if (below[turn] + above[turn] == 0) continue;
      if_above += std::exchange(above[turn], 0);
      if (const double merit = (if_below + floor) * (if_above + floor); merit > best) {
        best = merit;
        decision = {i, turn, if_above < if_below};
      }
      if_below = std::max(if_below - std::exchange(below[turn], 0), 0.0);
    }
    work_ += (runs_[i].last - runs_[i].first) / 2;
  }
  return true;
}

void BranchAndBound::backtrack() {
  std::vector<Decision>& path = progress_.path;
  while (!path.empty() && path.back().is_last) path.pop_back();
  progress_.is_over = path.empty();
  if (progress_.is_over) return;
  for (; trail_.size() > marks_[path.size() - 1]; trail_.pop_back())
    hold(trail_.back().first, trail_.back().second);
  marks_.resize(path.size() - 1);
  path.back() = {path.back().variable, path.back().turn, !path.back().is_above, /*is_last=*/true};
  take(path.back());
}

bool BranchAndBound::step() {
  const bool is_open = propagate();
  if (Decision decision{}; is_open && choose(decision)) {
    take(progress_.path.emplace_back(decision));
    return false;
  }
  if (is_open && std::isinf(forest_.budget)) {  // else keep_within_budget() has left the cheapest
    hit_ = forest_.home();
    for (size_t i = 0; i < runs_.size(); ++i) hit_[i] = std::clamp(hit_[i], runs_[i].first, runs_[i].last);
  }
  backtrack();
  return is_open;
}

}  // namespace harrow
