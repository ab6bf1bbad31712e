#include "store/comparison.h"

#include "records/row_matching.h"
#include "store/accuracy.h"
#include "store/results.h"

namespace harrow {
namespace {

bool fails(const Result& result) {
  return result.status == status::kBroken || result.status == status::kMisclassified ||
         result.status == status::kNonfinite;
}

std::string_view change_of(const std::optional<Result>& before, const Result& after, bool same_radii) {
  if (is_undecided(after)) return change::kUnknown;
  // Without labels, what is right is each model's own answer.
  if (before && before->label && after.label && before->label != after.label) return change::kNewlyBroken;
  const bool failed = before && fails(*before);
  if (!fails(after)) return failed ? change::kMended : before ? change::kStillUnbroken : change::kAdded;
  const bool nearer = failed && same_radii && before->status == status::kBroken &&
                      (after.status == status::kMisclassified ||
                       (before->epsilon && after.epsilon && after.epsilon < before->epsilon));
  return failed && !nearer ? change::kStillBroken : change::kNewlyBroken;
}

/// A row that is still broken might be so at a radius that it has not been searched at.
void mark_unsearched(const Catalog& later, std::span<const Result> results, std::span<RowChange> changes) {
  for (const double epsilon : later.run().epsilons) {
    const std::vector<bool> unsearched = unsearched_at(later, results, epsilon);
    for (size_t row = 0; row < results.size(); ++row) {
      if (unsearched[row] && changes[row].change == change::kStillBroken)
        changes[row].change = change::kUnknown;
    }
  }
}

}  // namespace

std::vector<RowChange> compare_runs(const Catalog& earlier, const Catalog& later) {
  const std::vector<Result> before = results_of(earlier);
  const std::vector<int> matches = match_rows(earlier, later);
  const bool same_radii = earlier.run().epsilons == later.run().epsilons;
  std::vector<bool> matched(before.size(), false);
  std::vector<RowChange> changes;
  const std::vector<Result> results = results_of(later);
  for (const Result& after : results) {
    std::optional<Result> was;
    if (const int row = matches[after.row - 1]; row != kNoRow) {
      was = before[row];
      matched[row] = true;
    }
    changes.push_back({change_of(was, after, same_radii), was, after});
  }
  mark_unsearched(later, results, changes);
  for (const Result& was : before) {
    if (!matched[was.row - 1]) changes.push_back({change::kRemoved, was, std::nullopt});
  }
  return changes;
}

}  // namespace harrow
