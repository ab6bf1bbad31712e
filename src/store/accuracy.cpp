#include "store/accuracy.h"

#include <algorithm>
#include <cmath>

#include "store/results.h"

namespace harrow {
namespace {

Accuracy accuracy_of(std::int64_t count, std::int64_t unknown, std::int64_t samples) {
  const auto share = [&](std::int64_t part) {
    return static_cast<double>(part) / static_cast<double>(samples);
  };
  const Interval range = {share(count), share(count + unknown)};
  return unknown > 0 ? Accuracy{.range = range} : Accuracy{share(count), interval_of(count, samples), range};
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

bool is_undecided(const Result& result) {
  return result.status == status::kUnsearched || result.status == status::kEmpty ||
         result.status == status::kError;
}

Accuracy clean_accuracy(std::span<const Result> results) {
  // A row has a prediction, or in an old store an engine, once its sample has been through the model.
  const std::int64_t unknown = std::ranges::count_if(results, [](const Result& result) {
    return is_undecided(result) && result.status != status::kEmpty && !result.predicted &&
           result.engine.empty();
  });
  const std::int64_t wrong = std::ranges::count(results, status::kMisclassified, &Result::status);
  return accuracy_of(std::ssize(results) - wrong - unknown, unknown, std::ssize(results));
}

std::vector<bool> unsearched_at(const Catalog& run, std::span<const Result> results, double epsilon) {
  std::vector<double> found_at(results.size(),
                               0);  // by the search, which knows nothing of minimized findings
  for (const FindingEntry* finding : run.deepest_of_each_row())
    found_at[finding->row - 1] = run.radius_of(*finding);
  std::vector<bool> unsearched;
  unsearched.reserve(results.size());
  for (const Result& result : results) unsearched.push_back(is_undecided(result) || result.epsilon > epsilon);
  for (const auto& [key, report] : run.reports) {
    for (const Tally& tally : report.tallies) {
      if (tally.epsilon >= epsilon && tally.epsilon < found_at[tally.row - 1])
        unsearched[tally.row - 1] = false;
    }
  }
  return unsearched;
}

Accuracy robust_accuracy(const Catalog& run, std::span<const Result> results, double epsilon) {
  const std::vector<bool> open = unsearched_at(run, results, epsilon);
  const auto is_robust = [&](const Result& result) {
    return !open[result.row - 1] && (result.epsilon > epsilon || result.status == status::kSurvived);
  };
  return accuracy_of(std::ranges::count_if(results, is_robust), std::count(open.begin(), open.end(), true),
                     std::ssize(results));
}

}  // namespace harrow
