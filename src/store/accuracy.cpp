#include "store/accuracy.h"

#include <algorithm>
#include <cmath>

#include "store/results.h"

namespace harrow {
namespace {

Accuracy accuracy_of(std::int64_t count, std::span<const Result> results) {
  const std::int64_t samples = std::ssize(results);
  if (std::ranges::count(results, status::kError, &Result::status) == samples) return {};
  return {static_cast<double>(count) / static_cast<double>(samples), interval_of(count, samples)};
}

}  // namespace

Interval interval_of(std::int64_t successes, std::int64_t trials) {
  constexpr double kDeviations = 1.959963984540054;
  constexpr double kSquare = kDeviations * kDeviations;
  const auto count = static_cast<double>(successes);
  const auto all = static_cast<double>(trials);
  const double middle = count + kSquare / 2;
  const double half = kDeviations * std::sqrt(count * (all - count) / all + kSquare / 4);
  return {successes == 0 ? 0 : (middle - half) / (all + kSquare),
          successes == trials ? 1 : (middle + half) / (all + kSquare)};
}

Accuracy clean_accuracy(std::span<const Result> results) {
  std::int64_t right = 0;
  for (const Result& result : results) {
    if (result.status == status::kUnsearched && result.engine.empty()) return {};  // it was never loaded
    right += result.status == status::kMisclassified || result.status == status::kError ? 0 : 1;
  }
  return accuracy_of(right, results);
}

Accuracy robust_accuracy(const Catalog& run, std::span<const Result> results, double epsilon) {
  std::vector<double> searched(results.size(), kInfinity);  // the smallest radius
  for (const auto& [key, report] : run.reports) {
    for (const Tally& tally : report.tallies) {
      if (tally.epsilon > 0) searched[tally.row - 1] = std::min(searched[tally.row - 1], tally.epsilon);
    }
  }
  std::int64_t robust = 0;
  for (const Result& result : results) {
    if (result.status == status::kUnsearched) return {};
    const bool holds_here = result.status == status::kBroken && result.epsilon.value_or(0) > epsilon;
    const double radius = searched[result.row - 1];
    if (holds_here && (radius >= result.epsilon || radius < epsilon)) return {};
    robust += holds_here || result.status == status::kSurvived || result.status == status::kEmpty ? 1 : 0;
  }
  return accuracy_of(robust, results);
}

}  // namespace harrow
