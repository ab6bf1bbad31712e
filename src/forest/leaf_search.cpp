#include "forest/leaf_search.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "forest/annealer.h"

namespace harrow {
namespace {

/// A comparison without one is left to the judge. Returns whether the leaves decide; see Stretch.
bool add_conditions(const LeafSearch& search, const Cells& cells, std::vector<Condition>& conditions) {
  bool is_whole = true;
  for (const Clause* clause : search.disjunct) {
    for (const Comparison& comparison : clause->comparisons) {
      const auto order = ordered_inputs(comparison);
      if (order && cells.variable_of(order->first) == cells.variable_of(order->second) &&
          cells.variables()[cells.variable_of(order->first)].options.empty())
        continue;
      std::optional<Condition> condition = condition_of(comparison, search.forest, search.labels_decide);
      const auto outputs = std::ranges::count(comparison.terms, true, &Term::output);
      is_whole = is_whole && (outputs == 0 || (condition && outputs == std::ssize(comparison.terms)));
      if (condition) conditions.push_back(std::move(*condition));
    }
  }
  return is_whole;
}

class Stretch {
 public:
  /// With `leaves_decide`, the points of a combination that meet the comparisons between inputs are all
  /// alike.
  Stretch(const LeafSearch& search, const PrunedForest& forest, bool leaves_decide,
          LeafSearch::Progress& progress, std::uint64_t seed)
      : search_(search), forest_(forest), leaves_decide_(leaves_decide), progress_(progress), random_(seed) {}

  LeafSearch::Result run() && {
    const bool is_first = progress_.stretches++ == 0;
    const bool bounds_at_all = search_.aim != LeafSearch::Aim::kDeepest;
    // Most cases end at their first bound or in their first sweep.
    if (bounds_at_all) bound(is_first ? 1 : search_.steps / 2, search_.work / 2);
    if (!is_done()) anneal(search_.steps / 2, search_.work / 2, is_first);
    if (bounds_at_all && is_first && !is_done()) bound(search_.steps / 2, search_.work / 2);
    if (result_.point.empty())
      result_.point = forest_.point_of(annealer_ ? annealer_->best() : forest_.home());
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_done() const {
    return result_.is_hit || (progress_.is_ruled_out() && search_.aim != LeafSearch::Aim::kDeepest);
  }

  Annealer& annealer() { return annealer_ ? *annealer_ : annealer_.emplace(forest_, random_); }

  LeafSearch::Verdict offer(const PrunedForest::Combination& hit, const char* mutator) {
    constexpr std::int64_t kWorkPerTree = 20;
    judging_ += kWorkPerTree * std::ssize(search_.forest.trees) + 10'000;
    ++result_.steps;
    std::vector<double> point = forest_.point_of(hit);
    const LeafSearch::Verdict verdict = search_.judge(point);
    if (verdict != LeafSearch::Verdict::kBreaks) return verdict;
    std::vector<double> better = search_.aim == LeafSearch::Aim::kNearest
                                     ? forest_.point_of(annealer().drawn_in(hit))
                                     : forest_.point_of(hit, /*is_clear=*/true);
    if (better != point && search_.judge(better) == verdict) point = std::move(better);
    result_ = {std::move(point), /*is_hit=*/true, mutator, result_.steps};
    return verdict;
  }

  /// A combination whose slacks leave no doubt should have broken the row.
  [[nodiscard]] bool is_in_doubt(const PrunedForest::Combination& combination) const {
    const std::vector<double> slacks = forest_.slacks_at(combination);
    return !std::ranges::equal(slacks, forest_.conditions, std::greater(), {}, &Condition::doubt);
  }

  void bound(std::int64_t steps, std::int64_t work) {
    if (progress_.bounding.is_over) return;
    if (!bounding_) bounding_.emplace(forest_, progress_.bounding);
    work += bounding_->work() + judging_;
    for (; steps > 0 && bounding_->work() + judging_ < work && !progress_.bounding.is_over; --steps) {
      ++result_.steps;
      if (!bounding_->step()) continue;
      const LeafSearch::Verdict verdict = offer(bounding_->hit(), "branch");
      if (verdict == LeafSearch::Verdict::kBreaks) return;
      const bool is_ruled_out =
          verdict == LeafSearch::Verdict::kHolds && leaves_decide_ && is_in_doubt(bounding_->hit());
      // The nearest hit so far can come up again, by a rounding error.
      const bool is_no_nearer =
          verdict == LeafSearch::Verdict::kTooFar && search_.aim == LeafSearch::Aim::kNearest;
      progress_.has_gap = progress_.has_gap || !(is_ruled_out || is_no_nearer);
    }
  }

  /// Each round cools from a random heat to 0. The rounds grow, so that an easy case is quick.
  void anneal(std::int64_t steps, std::int64_t work, bool is_first) {
    constexpr float kLeastHeat = 0.005F;
    constexpr float kMostHeat = 0.2F;
    constexpr int kLaterSweeps = 8;
    Annealer& own = annealer();
    const auto width = std::max<std::int64_t>(std::ssize(forest_.variables), 1);
    const std::int64_t end = result_.steps + steps;
    work += judging_;
    const auto has_time = [&] { return result_.steps < end && own.work() + judging_ < work; };
    const auto sweep = [&](double heat) {
      result_.steps += width;
      const bool is_new = own.sweep(heat) || result_.steps == end - steps + width;
      if (is_new && own.has_hit() && search_.aim != LeafSearch::Aim::kDeepest) offer(own.best(), "anneal");
    };
    for (int sweeps = is_first ? 0 : kLaterSweeps; !result_.is_hit && has_time(); sweeps += sweeps / 2 + 2) {
      const double heat = random_.log_uniform(kLeastHeat, kMostHeat);
      for (int left = sweeps; left > 0 && !result_.is_hit && has_time(); --left) sweep(heat * left / sweeps);
      if (std::isfinite(forest_.budget)) own.return_to_best();
      if (!result_.is_hit) sweep(0);
    }
    if (search_.aim == LeafSearch::Aim::kDeepest && own.has_hit()) offer(own.best(), "anneal");
  }

  const LeafSearch& search_;
  const PrunedForest& forest_;
  bool leaves_decide_;
  LeafSearch::Progress& progress_;
  Random random_;
  std::optional<Annealer> annealer_;
  std::optional<BranchAndBound> bounding_;
  /// What the judge has taken, as so many visits.
  std::int64_t judging_ = 0;
  LeafSearch::Result result_;
};

}  // namespace

LeafSearch::Result LeafSearch::run(Progress& progress, std::uint64_t seed) const {
  const Cells cells(forest, territory, disjunct);
  if (cells.empty()) {
    progress.bounding.is_over = true;
    return {};
  }
  std::vector<Condition> conditions;
  const bool leaves_decide = add_conditions(*this, cells, conditions);
  const PrunedForest pruned(forest, cells, std::move(conditions));
  return Stretch(*this, pruned, leaves_decide, progress, seed).run();
}

}  // namespace harrow
