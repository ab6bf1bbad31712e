#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "records/contents.h"

namespace harrow {

/// One result for each instance of a whole run, over all ranks and attempts.
std::vector<Result> results_of(const Contents& contents);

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
};
Totals totals_of(const Contents& contents, const std::vector<Result>& results);

std::string results_csv(const std::vector<Result>& results);

std::string summary_json(const Totals& totals);
Totals parse_summary_json(const std::string& text);

}  // namespace harrow
