#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "records/catalog.h"

namespace harrow {

/// See Result::status, and docs/store.md.
namespace status {
constexpr const char* kBroken = "broken";
constexpr const char* kSurvived = "survived";
constexpr const char* kUnsearched = "unsearched";
constexpr const char* kMisclassified = "misclassified";
constexpr const char* kNonfinite = "nonfinite";
constexpr const char* kEmpty = "empty";
constexpr const char* kError = "error";
constexpr std::array kAll = {kBroken, kSurvived, kUnsearched, kMisclassified, kNonfinite, kEmpty, kError};
}  // namespace status

/// One result for each instance of a whole run, over all ranks and attempts.
std::vector<Result> results_of(const Catalog& run);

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
  std::int64_t skipped = 0;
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

  [[nodiscard]] std::int64_t rows(const char* status) const {
    return statuses.contains(status) ? statuses.at(status) : 0;
  }
};
/// All but the counts of JPEG images, which only a merge reads.
Totals totals_of(const Catalog& run, const std::vector<Result>& results);

std::string results_csv(const std::vector<Result>& results);

std::string summary_json(const Totals& totals);
/// Throws InputError with the cause alone.
Totals parse_summary_json(const std::string& text);

}  // namespace harrow
