#include "forest/annealer.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <tuple>

namespace harrow {

Annealer::Annealer(const PrunedForest& forest, Random& random)
    : forest_(forest), random_(random), order_(forest.variables.size()), best_(forest.home()) {
  constexpr double kFirm = 1e9;
  constexpr double kSpare = 0.05;
  const auto reads_leaves = [](const Condition& one) { return !one.leaves.factors.empty(); };
  const bool is_alone = std::ranges::count_if(forest.conditions, reads_leaves) == 1;
  for (const Condition& one : forest.conditions) {
    weights_.push_back(reads_leaves(one) ? std::pair(1.0, is_alone || std::isinf(one.doubt) ? 1 : kSpare)
                                         : std::pair(kFirm, 0.0));
  }
  for (size_t tree = 0; tree < forest.trees.size(); ++tree) {
    if (!reads_leaves(forest.conditions[forest.trees[tree].condition])) continue;
    const size_t end = tree + 1 < forest.trees.size() ? forest.trees[tree + 1].root : forest.nodes.size();
    double least = kInfinity;
    double most = -kInfinity;
    for (const PrunedForest::Node& node :
         std::span(forest.nodes).first(end).subspan(forest.trees[tree].root)) {
      if (node.variable == PrunedForest::kLeaf)
        std::tie(least, most) = std::pair(std::min(least, node.value), std::max(most, node.value));
    }
    scale_ += (most - least) * (most - least);
  }
  scale_ = std::sqrt(scale_ / static_cast<double>(std::max<size_t>(order_.size(), 1)));
  std::iota(order_.begin(), order_.end(), 0);
  go_to(best_);
  if (spent_ <= forest.budget) best_merit_ = merit_of(slacks_.data(), 1);
  if (std::isfinite(forest.budget) && forest.budget > 0) price_ = 2 * scale_ / forest.budget;
}

void Annealer::go_to(const Combination& combination) {
  own_ = combination;
  slacks_ = forest_.slacks_at(own_);
  spent_ = 0;
  for (size_t i = 0; i < own_.size(); ++i) spent_ += forest_.costs[forest_.variables[i].first + own_[i]];
}

void Annealer::return_to_best() {
  go_to(best_);
}

/// Adds the leaf that each of those cells leads to, as a change from the cell before.
void Annealer::spread(int node, int variable, int first, int last, double* changes) {
  const PrunedForest::Node* const nodes = forest_.nodes.data();
  std::int64_t visits = 1;
  for (; nodes[node].variable != PrunedForest::kLeaf; ++visits) {
    if (nodes[node].variable != variable) {
      node = forest_.child_for(node, own_[nodes[node].variable]);
      continue;
    }
    for (const int turn : forest_.turns_of(nodes[node])) {
      if (turn <= first || turn > last) continue;
      spread(forest_.child_for(node, first), variable, first, turn - 1, changes);
      first = turn;
    }
    node = forest_.child_for(node, first);
  }
  changes[first] += nodes[node].value;
  changes[last + 1] -= nodes[node].value;
  work_ += visits;
}

void Annealer::weigh(int variable) {
  const PrunedForest::Variable& own = forest_.variables[variable];
  const size_t stride = own.count + 1;
  slacks_by_cell_.assign(stride * slacks_.size(), 0);
  for (const int number : own.trees) {
    const PrunedForest::Tree& tree = forest_.trees[number];
    spread(tree.root, variable, 0, own.count - 1, &slacks_by_cell_[tree.condition * stride]);
  }
  for (size_t condition = 0; condition < slacks_.size(); ++condition) {
    const std::span row = std::span(slacks_by_cell_).subspan(condition * stride, own.count);
    std::partial_sum(row.begin(), row.end(), row.begin());
    const double others = slacks_[condition] - row[own_[variable]];
    for (double& slack : row) slack += others;
  }
  work_ += 2 * std::ssize(slacks_by_cell_);
}

Annealer::Merit Annealer::merit_of(const double* slacks, size_t stride) const {
  Merit merit{true, 0};
  for (const auto& [below, above] : weights_) {
    merit = {merit.is_hit && *slacks >= 0, merit.score + *slacks * (*slacks < 0 ? below : above)};
    slacks += stride;
  }
  return merit;
}

void Annealer::move(int variable, int cell) {
  const PrunedForest::Variable& own = forest_.variables[variable];
  spent_ += forest_.costs[own.first + cell] - forest_.costs[own.first + own_[variable]];
  for (size_t i = 0; i < slacks_.size(); ++i) slacks_[i] = slacks_by_cell_[i * (own.count + 1) + cell];
  own_[variable] = cell;
}

bool Annealer::step(int variable, double temperature) {
  constexpr double kRounding = 1e-6;
  constexpr double kHopeless = -20;
  weigh(variable);
  const PrunedForest::Variable& own = forest_.variables[variable];
  const std::span costs = std::span(forest_.costs).subspan(own.first, own.count);
  const double room = forest_.budget - spent_ + costs[own_[variable]];
  Merit record{best_merit_.is_hit, best_merit_.score + kRounding * scale_};
  int record_cell = -1;
  odds_.resize(own.count);
  for (int cell = 0; cell < own.count; ++cell) {
    const Merit merit = merit_of(&slacks_by_cell_[cell], own.count + 1);
    if (costs[cell] <= room && merit > record) std::tie(record, record_cell) = std::pair(merit, cell);
    odds_[cell] = merit.score - (temperature == 0 && costs[cell] > room ? kInfinity : 0) -
                  (temperature == 0 ? 0 : price_ * costs[cell]);
  }
  if (record_cell >= 0) {
    best_ = own_;
    best_[variable] = record_cell;
    best_merit_ = record;
  }
  const double top = std::ranges::max(odds_);
  if (std::isinf(top)) return record_cell >= 0;
  const double sharpness = 1 / std::max(temperature, kRounding * scale_ + 1e-30);
  double total = 0;
  for (double& odds : odds_) {
    const double gap = (odds - top) * sharpness;
    total += gap > kHopeless ? std::exp(static_cast<float>(gap)) : 0;
    odds = total;
  }
  move(variable,
       static_cast<int>(std::ranges::upper_bound(odds_, random_.uniform() * total) - odds_.begin()));
  return record_cell >= 0;
}

bool Annealer::sweep(double heat) {
  constexpr double kGrowthPerSweep = 3;
  constexpr double kMostGrowth = 1.2;
  constexpr double kMostPrice = 1e100;
  const double growth =
      std::min(std::pow(kGrowthPerSweep, 1 / static_cast<double>(order_.size())), kMostGrowth);
  bool has_gained = false;
  for (size_t done = 0; done < order_.size(); ++done) {
    std::swap(order_[done], order_[done + random_.below(order_.size() - done)]);
    has_gained = step(order_[done], heat * scale_) || has_gained;
    if (heat > 0 && price_ > 0)
      price_ =
          std::clamp(price_ * (spent_ > forest_.budget ? growth : 1 / growth), 1 / kMostPrice, kMostPrice);
  }
  return has_gained;
}

Annealer::Combination Annealer::drawn_in(const Combination& hit) {
  go_to(hit);
  const auto cost_of = [&](int i) { return forest_.costs[forest_.variables[i].first + own_[i]]; };
  std::ranges::stable_sort(order_, std::greater(), cost_of);
  for (const int variable : order_) {
    const PrunedForest::Variable& own = forest_.variables[variable];
    if (own_[variable] == own.home) continue;
    weigh(variable);
    const auto will_do = [&](int cell) {
      for (size_t i = 0; i < slacks_.size(); ++i) {
        if (slacks_by_cell_[i * (own.count + 1) + cell] < std::min(forest_.conditions[i].doubt, slacks_[i]))
          return false;
      }
      return forest_.costs[own.first + cell] <= cost_of(variable);
    };
    int cell = own.home;
    while (cell != own_[variable] && !will_do(cell)) cell += cell < own_[variable] ? 1 : -1;
    move(variable, cell);
  }
  return own_;
}

}  // namespace harrow
