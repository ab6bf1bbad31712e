#include "spec/implied_bounds.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "spec/clause_builder.h"

namespace harrow {
namespace {

/// Passes over a clause's constraints, forwards and backwards in turn. A chain in either order needs two.
constexpr int kMostPasses = 64;

/// What is known of the inputs inside one clause.
class Scope {
 public:
  Scope(const Clause& clause, const Scope* outer)
      : clause_(clause), outer_(outer), written_(sparse_hull(clause)) {}

  /// The bounds that this clause's constraints add.
  std::vector<Bound> infer() {
    bool changed = true;
    for (int pass = 0; pass < kMostPasses && changed; ++pass) {
      changed = false;
      const std::vector<Comparison>& all = clause_.comparisons;
      for (size_t i = 0; i < all.size(); ++i)
        changed = use(all[pass % 2 == 0 ? i : all.size() - 1 - i]) || changed;
    }
    std::vector<Bound> bounds;
    bounds.reserve(implied_.size());
    for (const auto& [input, bound] : implied_) bounds.push_back(bound);
    return bounds;
  }

 private:
  [[nodiscard]] Bound range_of(std::uint32_t input) const {
    Bound range = outer_ != nullptr ? outer_->range_of(input) : Bound{input};
    const auto narrow = [&](const Bound& bound) {
      range.low = std::max(range.low, bound.low);
      range.high = std::min(range.high, bound.high);
    };
    const auto written = std::ranges::lower_bound(written_, input, {}, &Bound::input);
    if (written != written_.end() && written->input == input) narrow(*written);
    if (const auto implied = implied_.find(input); implied != implied_.end()) narrow(implied->second);
    return range;
  }

  /// The terms add up to at least `-offset`, so each is at least that less the greatest that the others can
  /// be.
  bool use(const Comparison& comparison) {
    if (!comparison.is_linear_in_inputs()) return false;
    std::vector<double> greatest;
    double sum = comparison.offset;
    for (const Term& term : comparison.terms) {
      const Bound range = range_of(term.index);
      greatest.push_back(
          term.coefficient == 0 ? 0 : term.coefficient * (term.coefficient > 0 ? range.high : range.low));
      if (std::isfinite(greatest.back())) sum += greatest.back();
    }
    const auto open = std::ranges::count_if(greatest, [](double most) { return !std::isfinite(most); });
    bool changed = false;
    for (size_t i = 0; i < greatest.size() && open <= 1; ++i) {
      if (open == 1 && std::isfinite(greatest[i])) continue;
      const Term& term = comparison.terms[i];
      const double limit = ((open == 1 ? 0 : greatest[i]) - sum) / term.coefficient + 0.0;
      const Bound range = range_of(term.index);
      if (!std::isfinite(limit) || std::isfinite(term.coefficient > 0 ? range.low : range.high)) continue;
      Bound& bound = implied_.try_emplace(term.index, Bound{term.index}).first->second;
      (term.coefficient > 0 ? bound.low : bound.high) = limit;
      changed = true;
    }
    return changed;
  }

  const Clause& clause_;
  const Scope* outer_;
  std::vector<Bound> written_;
  std::map<std::uint32_t, Bound> implied_;
};

void add_to_clause(Clause& clause, const Scope* outer) {
  Scope scope(clause, outer);
  clause.implied = scope.infer();
  for (Choice& choice : clause.choices) {
    for (Clause& alternative : choice.alternatives) add_to_clause(alternative, &scope);
  }
}

bool is_bounded(const Bound& range) {
  return range.low > range.high || (std::isfinite(range.low) && std::isfinite(range.high));
}

std::optional<Bound> first_unbounded(std::span<const Bound> sorted, std::uint32_t inputs) {
  for (std::uint32_t input = 0; input < inputs; ++input) {
    if (input >= sorted.size() || sorted[input].input != input) return Bound{input};
    if (!is_bounded(sorted[input])) return sorted[input];
  }
  return std::nullopt;
}

}  // namespace

std::vector<Bound> sparse_hull(const Clause& formula) {
  Clause all{.bounds = formula.bounds};
  all.bounds.insert(all.bounds.end(), formula.implied.begin(), formula.implied.end());
  for (const Choice& choice : formula.choices) {
    if (choice.alternatives.empty()) continue;
    std::vector<Bound> widest = sparse_hull(choice.alternatives[0]);
    for (const Clause& alternative : std::span(choice.alternatives).subspan(1)) {
      if (widest.empty()) break;
      const std::vector<Bound> other = sparse_hull(alternative);
      for (Bound& bound : widest) {
        const auto match = std::ranges::lower_bound(other, bound.input, {}, &Bound::input);
        const Bound same = match != other.end() && match->input == bound.input ? *match : Bound{};
        bound = {bound.input, bound.strict && same.strict, std::min(bound.low, same.low),
                 std::max(bound.high, same.high)};
      }
    }
    all.bounds.insert(all.bounds.end(), widest.begin(), widest.end());
  }
  merge_bounds(all);
  return std::move(all.bounds);
}

void add_implied_bounds(Spec& spec) {
  if (first_unbounded(spec)) add_to_clause(spec.formula, nullptr);
}

std::optional<Bound> first_unbounded(const Spec& spec) {
  if (!first_unbounded(spec.formula.bounds, spec.inputs)) return std::nullopt;
  return first_unbounded(sparse_hull(spec.formula), spec.inputs);
}

}  // namespace harrow
