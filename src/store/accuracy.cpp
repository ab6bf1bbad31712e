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

std::vector<bool> unsearched_at(const Catalog& run, std::span<const Result> results, double epsilon) {
  std::vector<double> found_at(results.size(),
                               0);  // by the search, which knows nothing of minimized findings
  for (const FindingEntry* finding : run.deepest_of_each_row())
    found_at[finding->row - 1] = run.radius_of(*finding);
  std::vector<bool> unsearched;
  unsearched.reserve(results.size());
  for (const Result& result : results)
    unsearched.push_back(result.status == status::kUnsearched || result.epsilon > epsilon);
  for (const auto& [key, report] : run.reports) {
    for (const Tally& tally : report.tallies) {
      if (tally.epsilon >= epsilon && tally.epsilon < found_at[tally.row - 1])
        unsearched[tally.row - 1] = false;
    }
  }
  return unsearched;
}

Accuracy robust_accuracy(const Catalog& run, std::span<const Result> results, double epsilon) {
  if (const std::vector<bool> open = unsearched_at(run, results, epsilon);
      std::count(open.begin(), open.end(), true) > 0)
    return {};
  const auto is_robust = [&](const Result& result) {
    return result.epsilon > epsilon || result.status == status::kSurvived || result.status == status::kEmpty;
  };
  return accuracy_of(std::ranges::count_if(results, is_robust), results);
}

}  // namespace harrow
