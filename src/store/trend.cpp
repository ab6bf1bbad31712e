#include "store/trend.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "records/settling.h"
#include "store/accuracy.h"
#include "store/results.h"

namespace harrow {
namespace {

std::int64_t median_of(std::vector<std::int64_t> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// The evaluations of each row, on the rank that has given it most in each attempt.
class RowWork {
 public:
  explicit RowWork(const Catalog& run) {
    for (const auto& [key, report] : run.reports) {
      Attempt& attempt = attempts_[report.attempt];
      attempt.end = std::max(attempt.end, report.seconds);
      attempt.evaluations.resize(run.run().instances.size());
      for (const Tally& tally : report.tallies)
        attempt.evaluations[tally.row - 1] = std::max(attempt.evaluations[tally.row - 1], tally.evaluations);
    }
  }

  /// In the attempts that had ended by then.
  [[nodiscard]] std::int64_t of(std::int64_t row, double seconds = kInfinity) const {
    std::int64_t sum = 0;
    for (const auto& [number, attempt] : attempts_)
      sum += attempt.end < seconds ? attempt.evaluations[row - 1] : 0;
    return sum;
  }

 private:
  struct Attempt {
    double end = 0;
    std::vector<std::int64_t> evaluations;
  };
  std::map<std::int64_t, Attempt> attempts_;
};

/// The rows that seven more doublings of the work should break, by what the last two did. With gradients,
/// each breaks fewer than the one before it, but the tail is long. Without them, it may not thin out at all.
double extrapolated(double last, double before_last, bool has_gradients) {
  constexpr int kDoublings = 7;
  constexpr double kLeastShare = 0.7;
  constexpr double kLeastShareOfBefore = 0.25;
  if (!has_gradients) return kDoublings * std::max(last, kLeastShareOfBefore * before_last);
  const double share = std::clamp((last + 1) / (before_last + 1), kLeastShare, 1.0);
  double rows = 0;
  for (int doubling = 1; doubling <= kDoublings; ++doubling) rows += last * std::pow(share, doubling);
  return rows;
}

/// The survivors that have points left to try.
std::vector<std::int64_t> rows_that_may_break(const Catalog& run, std::span<const Result> results) {
  std::vector<bool> exhausted(results.size(), false);
  for (const auto& [key, report] : run.reports) {
    for (const Tally& tally : report.tallies)
      exhausted[tally.row - 1] = exhausted[tally.row - 1] || tally.exhausted;
  }
  std::vector<std::int64_t> rows;
  for (const Result& result : results) {
    if (result.status == status::kSurvived && !exhausted[result.row - 1]) rows.push_back(result.row);
  }
  return rows;
}

/// Returns the whole work, in the measure in which `settling` has got that of the findings.
std::int64_t note_findings(const Catalog& run, std::span<const Result> results,
                           std::span<const std::int64_t> survivors, Settling& settling) {
  std::int64_t evaluations = 0;
  double seconds = 0;
  for (const Result& result : results) evaluations += result.evaluations;
  for (const auto& [key, report] : run.reports) seconds = std::max(seconds, report.seconds);
  const RowWork row_work(run);
  std::vector<std::int64_t> works;
  works.reserve(survivors.size());
  for (const std::int64_t row : survivors) works.push_back(row_work.of(row));
  const auto budget = static_cast<std::int64_t>(number_in(run.run(), "spec-evaluations").value_or(0));
  const bool by_row = budget > 0 && (works.empty() || median_of(works) >= budget);
  std::int64_t row = 0;
  std::int64_t before = 0;  // the row's work up to its finding at the next larger radius
  for (const FindingEntry* finding : run.failures()) {
    if (std::exchange(row, finding->row) != finding->row) before = 0;
    const std::int64_t own = row_work.of(row, finding->seconds) + finding->evaluations;
    settling.note_finding(
        row - 1, run.radius_of(*finding),
        by_row ? std::max<std::int64_t>(own - before, 0) : work_of(*finding, evaluations, seconds));
    before = own;
  }
  return by_row ? std::max(budget, median_of(works)) : evaluations;
}

}  // namespace

Trend trend_of(const Catalog& run, std::span<const Result> results) {
  const std::vector<double>& radii = run.run().epsilons;
  const std::vector<std::int64_t> survivors = rows_that_may_break(run, results);
  Settling settling(results.size(), radii);
  const std::int64_t work = note_findings(run, results, survivors, settling);

  const auto is_unsearched_at = [&](double radius) {
    const std::vector<bool> unsearched = unsearched_at(run, results, radius);
    return std::ranges::any_of(results, [&](const Result& result) {
      return unsearched[result.row - 1] && result.status != status::kEmpty && result.status != status::kError;
    });
  };
  const bool is_over = survivors.empty() && std::ranges::none_of(results, [&](const Result& result) {
                         return !radii.empty() && result.epsilon > radii.front();
                       });
  std::vector<std::int64_t> evaluations;
  for (const Result& result : results) {
    if (result.status == status::kSurvived) evaluations.push_back(result.evaluations);
  }
  const bool is_early = !survivors.empty() && std::reduce(evaluations.begin(), evaluations.end()) <
                                                  Settling::kLeastEvaluations * std::ssize(survivors);
  const std::int64_t half = is_early ? 0 : work / 2;
  const auto last = static_cast<double>(settling.broken_after(half));
  const double expected = extrapolated(last, static_cast<double>(settling.broken_after(half / 2)) - last,
                                       std::ranges::count(results, "ort", &Result::engine) == 0);
  return {!is_unsearched_at(kInfinity) && std::ranges::none_of(radii, is_unsearched_at) &&
              (is_over || 2 * half + 1 >= settling.work_to_settle()),
          settling.most_broken_after(half), std::min(expected, static_cast<double>(survivors.size())),
          median_of(evaluations), std::ssize(evaluations) - std::ssize(survivors)};
}

}  // namespace harrow
