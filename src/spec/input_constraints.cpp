#include "spec/input_constraints.h"

#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <tuple>

namespace harrow {
namespace {

/// Coefficients by input. None is zero.
using Sum = std::map<std::uint32_t, double>;

/// Elimination can fill sparse sums in. A band whose sum grows by more terms than this stays a comparison,
/// and so do all once the steps outnumber the written terms that many times.
constexpr std::int64_t kMostFill = 16;

void add_term(Sum& sum, std::uint32_t input, double coefficient) {
  sum[input] += coefficient;
  if (sum[input] == 0) sum.erase(input);
}

/// The limits on one sum of inputs.
struct Band {
  double low = -kInfinity;
  double high = kInfinity;
  std::vector<const Comparison*> comparisons;
};

std::map<Sum, Band> collect_bands(const Disjunct& disjunct) {
  std::map<Sum, Band> bands;
  for (const Clause* clause : disjunct) {
    for (const Comparison& comparison : clause->comparisons) {
      if (!comparison.is_linear_in_inputs()) continue;
      Sum sum;
      for (const Term& term : comparison.terms) add_term(sum, term.index, term.coefficient);
      const auto finite = [](const auto& term) { return std::isfinite(term.second); };
      if (sum.empty() || !std::ranges::all_of(sum, finite) || !std::isfinite(comparison.offset)) continue;
      const bool rising = sum.begin()->second > 0;
      for (auto& [input, coefficient] : sum) coefficient *= rising ? 1 : -1;
      Band& band = bands[sum];
      if (rising) band.low = std::max(band.low, -comparison.offset);
      if (!rising) band.high = std::min(band.high, comparison.offset);
      band.comparisons.push_back(&comparison);
    }
  }
  return bands;
}

/// Gaussian elimination, in which a dependent input's own place comes to hold its slack.
class Solver {
 public:
  explicit Solver(std::span<const Bound> bounds) : bounds_(bounds) {}

  /// Says whether the band has become a constraint.
  bool solve(const Sum& written, const Band& band) {
    steps_left_ += kMostFill * std::ssize(written);
    if (steps_left_ < 0 || band.low > band.high || !std::isfinite(band.high - band.low)) return false;
    Sum sum = written;
    double constant = 0;
    for (const auto& [input, coefficient] : written) {
      if (sources_.contains(input)) constant += substitute(sum, input, coefficient);
    }
    if (std::ssize(sum) > kMostFill * std::ssize(written)) return false;
    const std::optional<std::uint32_t> pivot = choose_pivot(sum, band.high - band.low);
    if (!pivot) return band.low == band.high && is_implied(sum, band.low - constant);
    const double scale = sum.extract(*pivot).mapped();
    for (auto& [input, coefficient] : sum) {
      coefficient /= -scale;
      used_.insert(input);
    }
    const auto [low, high] =
        std::minmax({(band.low - constant) / scale + 0.0, (band.high - constant) / scale + 0.0});
    sources_[*pivot] = std::move(sum);
    slacks_[*pivot] = {*pivot, false, low, high};
    if (used_.contains(*pivot)) eliminate(*pivot);
    return true;
  }

  [[nodiscard]] std::vector<InputConstraint> constraints() const {
    std::vector<InputConstraint> constraints;
    for (const auto& [input, sources] : sources_) {
      InputConstraint constraint{
          .input = input, .least_slack = slacks_.at(input).low, .most_slack = slacks_.at(input).high};
      for (const auto& [source, coefficient] : sources)
        constraint.sources.push_back({.index = source, .coefficient = coefficient});
      const auto [least, most] = range_of(sources);
      constraint.may_break = most + constraint.least_slack > bounds_[input].high ||
                             least + constraint.most_slack < bounds_[input].low;
      // Rounding the sum to float32 must not take it out of its band.
      const double rounding = 0x1p-22 * std::max(std::abs(least + constraint.least_slack),
                                                 std::abs(most + constraint.most_slack));
      if (constraint.most_slack - constraint.least_slack > 4 * rounding) {
        constraint.least_slack += rounding;
        constraint.most_slack -= rounding;
      }
      constraints.push_back(std::move(constraint));
    }
    return constraints;
  }

 private:
  /// Makes `coefficient` times a dependent input in `sum` stand for its slack, and adds its sources. A slack
  /// of one value leaves the sum, and is returned.
  double substitute(Sum& sum, std::uint32_t dependent, double coefficient) {
    steps_left_ -= std::ssize(sources_.at(dependent));
    for (const auto& [input, factor] : sources_.at(dependent)) add_term(sum, input, factor * coefficient);
    const Bound& slack = slacks_.at(dependent);
    if (slack.low < slack.high) return 0;
    sum.erase(dependent);
    return coefficient * slack.low;
  }

  /// Takes an input that has just become dependent out of the earlier constraints.
  void eliminate(std::uint32_t pivot) {
    steps_left_ -= std::ssize(sources_);
    for (auto& [dependent, sources] : sources_) {
      const auto use = sources.find(pivot);
      const double constant = use == sources.end() ? 0 : substitute(sources, pivot, use->second);
      slacks_.at(dependent).low += constant;
      slacks_.at(dependent).high += constant;
    }
  }

  [[nodiscard]] std::pair<double, double> range_of(const Sum& sum) const {
    double least = 0;
    double most = 0;
    for (const auto& [input, coefficient] : sum) {
      const Bound& range = slacks_.contains(input) ? slacks_.at(input) : bounds_[input];
      least += coefficient * (coefficient > 0 ? range.low : range.high);
      most += coefficient * (coefficient > 0 ? range.high : range.low);
    }
    return {least, most};
  }

  /// Earlier constraints may settle an equality, as those of a = b and b = c do for a = c.
  [[nodiscard]] bool is_implied(const Sum& sum, double value) const {
    return range_of(sum) == std::pair(value, value);
  }

  /// A small coefficient keeps the others whole, and a wide range leaves room to follow them.
  [[nodiscard]] std::optional<std::uint32_t> choose_pivot(const Sum& sum, double band_width) const {
    std::optional<std::tuple<double, double, bool, std::uint32_t>> best;
    for (const auto& [input, coefficient] : sum) {
      const double width = bounds_[input].high - bounds_[input].low;
      if (sources_.contains(input) || !(std::abs(coefficient) * width > 2 * band_width)) continue;
      const std::tuple merit(-std::abs(coefficient), width, !used_.contains(input), input);
      if (!best || merit > *best) best = merit;
    }
    return best ? std::optional(std::get<3>(*best)) : std::nullopt;
  }

  std::span<const Bound> bounds_;
  std::map<std::uint32_t, Sum> sources_;  // by dependent input
  std::map<std::uint32_t, Bound> slacks_;
  std::set<std::uint32_t> used_;  // as sources
  std::int64_t steps_left_ = 1 << 16;
};

}  // namespace

InputConstraints find_input_constraints(const Disjunct& disjunct, std::span<const Bound> bounds) {
  InputConstraints found;
  Solver solver(bounds);
  const std::map<Sum, Band> bands = collect_bands(disjunct);
  for (const bool equalities : {true, false}) {  // they need a pivot most
    for (const auto& [sum, band] : bands) {
      if ((band.low == band.high) != equalities || !solver.solve(sum, band)) continue;
      found.comparisons.insert(found.comparisons.end(), band.comparisons.begin(), band.comparisons.end());
    }
  }
  found.all = solver.constraints();
  std::ranges::sort(found.comparisons);
  return found;
}

}  // namespace harrow
