#include "spec/ties.h"

#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <tuple>

namespace harrow {
namespace {

/// Coefficients by input. None is zero.
using Sum = std::map<std::uint32_t, double>;

/// Elimination can fill sparse sums in. Past this many steps, the remaining bands stay ordinary comparisons.
constexpr std::int64_t kMostSteps = 1 << 24;

void add_term(Sum& sum, std::uint32_t input, double coefficient) {
  if ((sum[input] += coefficient) == 0) sum.erase(input);
}

/// The limits on one sum of inputs.
struct Band {
  double low = -kInfinity;
  double high = kInfinity;
  std::vector<const Comparison*> comparisons;
};

std::map<Sum, Band> collect_bands(const Target& target) {
  std::map<Sum, Band> bands;
  for (const Clause* clause : target) {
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

/// Gaussian elimination, in which a tied input's own place comes to hold its slack.
class Solver {
 public:
  explicit Solver(std::span<const Bound> bounds) : bounds_(bounds) {}

  /// Says whether the band has become a tie.
  bool solve(const Sum& written, const Band& band) {
    if (steps_ > kMostSteps || band.low > band.high || !std::isfinite(band.high - band.low)) return false;
    Sum sum = written;
    for (const auto& [input, coefficient] : written) {
      if (const auto tied = sources_.find(input); tied != sources_.end()) add(sum, tied->second, coefficient);
    }
    const std::optional<std::uint32_t> pivot = choose_pivot(sum, band.high - band.low);
    if (!pivot) return band.low == band.high && is_implied(sum, band.low);
    const double scale = sum.extract(*pivot).mapped();
    for (auto& [input, coefficient] : sum) coefficient /= -scale;
    if (used_.contains(*pivot)) {
      steps_ += std::ssize(sources_);
      for (auto& [tied, sources] : sources_) {
        if (const auto use = sources.find(*pivot); use != sources.end()) add(sources, sum, use->second);
      }
    }
    for (const auto& [input, coefficient] : sum) used_.insert(input);
    sources_[*pivot] = std::move(sum);
    slacks_[*pivot] = {*pivot, false, std::min(band.low / scale, band.high / scale) + 0.0,
                       std::max(band.low / scale, band.high / scale) + 0.0};
    return true;
  }

  [[nodiscard]] std::vector<Tie> ties() const {
    std::vector<Tie> ties;
    for (const auto& [input, sources] : sources_) {
      Tie tie{.input = input, .least_slack = slacks_.at(input).low, .most_slack = slacks_.at(input).high};
      for (const auto& [source, coefficient] : sources)
        tie.sources.push_back({.index = source, .coefficient = coefficient});
      const auto [least, most] = range_of(sources);
      tie.may_break =
          most + tie.least_slack > bounds_[input].high || least + tie.most_slack < bounds_[input].low;
      // Rounding the sum to float32 must not take it out of its band.
      const double rounding =
          0x1p-22 * std::max(std::abs(least + tie.least_slack), std::abs(most + tie.most_slack));
      if (tie.most_slack - tie.least_slack > 4 * rounding) {
        tie.least_slack += rounding;
        tie.most_slack -= rounding;
      }
      ties.push_back(std::move(tie));
    }
    return ties;
  }

 private:
  void add(Sum& sum, const Sum& other, double factor) {
    steps_ += std::ssize(other);
    for (const auto& [input, coefficient] : other) add_term(sum, input, factor * coefficient);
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

  /// Earlier ties may settle an equality, as those of a = b and b = c do for a = c.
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
  std::map<std::uint32_t, Sum> sources_;  // by tied input
  std::map<std::uint32_t, Bound> slacks_;
  std::set<std::uint32_t> used_;  // as sources
  std::int64_t steps_ = 0;
};

}  // namespace

Ties find_ties(const Target& target, std::span<const Bound> bounds) {
  Ties found;
  Solver solver(bounds);
  const std::map<Sum, Band> bands = collect_bands(target);
  for (const bool equalities : {true, false}) {  // they need a pivot most
    for (const auto& [sum, band] : bands) {
      if ((band.low == band.high) != equalities || !solver.solve(sum, band)) continue;
      found.comparisons.insert(found.comparisons.end(), band.comparisons.begin(), band.comparisons.end());
    }
  }
  found.ties = solver.ties();
  std::ranges::sort(found.comparisons);
  return found;
}

}  // namespace harrow
