#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "store/accuracy.h"
#include "store/results.h"

namespace harrow {

/// The rows of one list, or of one model.
struct Subtotal {
  std::string name;
  std::int64_t specs = 0;
  std::int64_t evaluations = 0;
  /// The rows of each status.
  std::map<std::string, std::int64_t> statuses;
};

struct CurvePoint {
  double epsilon = 0;
  std::optional<double> robust_accuracy;
  std::optional<Interval> interval;
  Interval range{0, 1};
  /// See radius_text().
  std::string radius;
};

/// The members of summary.json.
struct Totals {
  /// That of the latest attempt: `finished`, `stopped`, `failed`, or `unfinished` while it runs or if it was
  /// killed.
  std::string state;
  std::int64_t attempts = 0;
  std::int64_t ranks = 0;
  std::set<std::string> engines;
  std::uint64_t seed = 0;
  double seconds = 0;
  std::int64_t specs = 0;
  std::int64_t sat = 0;
  std::int64_t errors = 0;
  std::int64_t violations = 0;
  std::int64_t violating_lanes = 0;
  std::int64_t evaluations = 0;
  std::int64_t seeds_imported = 0;
  std::int64_t covered = 0;
  std::int64_t cells = 0;
  /// Violations that were tried as JPEG images, and those that still broke their spec.
  std::int64_t jpeg_tried = 0;
  std::int64_t jpeg_held = 0;
  /// See Report::counts.
  std::map<std::string, std::int64_t> counts;
  /// The rows of each status.
  std::map<std::string, std::int64_t> statuses;
  /// While some are unsearched, a budget that should reach them, such as `--time 90`.
  std::string budget_for_all;
  /// One under which a resumed run searches its survivors for longer.
  std::string longer_budget;
  /// See Trend.
  bool settled = false;
  std::int64_t lately_broken = 0;
  std::int64_t survivor_evaluations = 0;
  std::int64_t exhausted = 0;

  /// For a run on data; see store/accuracy.h. The robust accuracy is that at the largest radius.
  std::int64_t samples = 0;
  /// What a sample must keep: its `label`, the model's own `answer`, or a `property`. Only the first has a
  /// clean accuracy.
  std::string kept = "label";
  std::string norm;
  std::optional<double> clean_accuracy, robust_accuracy;
  std::optional<Interval> clean_interval, robust_interval;
  Interval robust_range{0, 1};
  /// What a far longer search could be expected to leave of it.
  std::optional<double> robust_outlook;
  /// The options beside the radius that say what counts as a finding, such as `--transforms rotation=20`.
  std::string conditions;
  std::vector<CurvePoint> curve;

  std::vector<Subtotal> lists, models;
  /// Under `--expected`, the rows that are `found`, `missed`, `contradicted` and `new`.
  std::map<std::string, std::int64_t> expected;

  [[nodiscard]] std::int64_t rows(const char* status) const {
    return statuses.contains(status) ? statuses.at(status) : 0;
  }
};
/// All but the counts of JPEG images, which only a merge reads.
Totals totals_of(const Catalog& run, const std::vector<Result>& results);

/// The text of curve.csv; empty unless there are several radii.
std::string curve_csv(const Totals& totals);

std::string summary_json(const Totals& totals);
/// Throws InputError with the cause alone.
Totals parse_summary_json(const std::string& text);

}  // namespace harrow
