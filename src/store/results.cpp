#include "store/results.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "harrow/error.h"
#include "support/csv.h"

namespace harrow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Totals, state, attempts, ranks, engines, seed, seconds, specs,
                                                sat, errors, skipped, violations, violating_lanes,
                                                evaluations, seeds_imported, covered, cells, jpeg_tried,
                                                jpeg_held, counts, statuses, budget_for_all)

namespace {

void raise(std::optional<double>& best, double margin) {
  if (margin > -kInfinity) best = std::max(best.value_or(margin), margin);
}

/// Empty if the row is open to a search.
const char* status_of(const Tally& tally) {
  if (tally.error) return status::kError;
  if (tally.skipped) return status::kMisclassified;
  return tally.empty ? status::kEmpty : "";
}

void add_tallies(const Catalog& run, std::vector<Result>& results) {
  std::vector<std::int64_t> attempt_of_message(results.size(), 0);
  for (const auto& [key, report] : run.reports) {  // by rising attempt
    for (const Tally& tally : report.tallies) {
      Result& result = results[tally.row - 1];
      result.evaluations += tally.evaluations;
      result.violating_lanes += tally.violating_lanes;
      raise(result.best_margin, tally.best_margin);
      if (!tally.engine.empty()) result.engine = tally.engine;
      // A later attempt's word replaces an earlier one's; within an attempt, an error prevails.
      std::int64_t& attempt = attempt_of_message[tally.row - 1];
      if (attempt < report.attempt || tally.error || result.message.empty()) {
        attempt = report.attempt;
        result.verdict = tally.error ? "error" : "unknown";
        result.status = status_of(tally);
        result.message = tally.message;
      }
    }
  }
}

void add_findings(const Catalog& run, std::vector<Result>& results) {
  const bool differential = is_differential(run);
  for (const FindingEntry& finding : run.findings) {
    Result& result = results[finding.row - 1];
    // A rank that was killed has found more than it has tallied.
    result.evaluations = std::max(result.evaluations, finding.evaluations);
    if (is_failure(finding.kind, differential)) {
      if (result.violations++ == 0)
        result.best_margin.reset();  // the search's estimate gives way to replayed values
      result.verdict = "sat";
      result.status = status::kBroken;
      result.first_seconds = std::min(result.first_seconds.value_or(finding.seconds), finding.seconds);
      raise(result.best_margin, finding.margin);
    }
  }
  for (const auto& [kind, status, message] :
       {std::tuple(kDamaged, status::kError, "its finding is damaged; --resume searches the row again"),
        std::tuple(kNonfinite, status::kNonfinite, "the model gives NaN or infinity inside the box")}) {
    for (const FindingEntry* finding : run.of_kind(kind)) {
      Result& result = results[finding->row - 1];
      if (result.violations > 0 || result.verdict == "error") continue;
      result.status = status;
      result.message = message;
      if (result.status == status::kError) result.verdict = "error";
    }
  }
}

/// By what the rows that were reached have cost, with some to spare.
std::string budget_for_all(const Manifest& run, const Totals& totals) {
  constexpr double kSpare = 1.25;
  constexpr double kFactorIfNoneReached = 8;
  const auto reached = static_cast<double>(totals.specs - totals.rows(status::kUnsearched));
  const double factor =
      reached > 0 ? kSpare * static_cast<double>(totals.specs) / reached : kFactorIfNoneReached;
  const bool counts_work = ("\n" + run.options).find("\nevaluations = auto") == std::string::npos;
  const double needed =
      factor * std::max(counts_work ? static_cast<double>(totals.evaluations) : totals.seconds, 1.0);
  const double unit = std::max(std::pow(10, std::floor(std::log10(needed)) - 1), 1.0);  // for two digits
  return fmt::format("--{} {:.0f}", counts_work ? "evaluations" : "time", std::ceil(needed / unit) * unit);
}

std::string state_of(const Catalog& contents) {
  std::set<std::string> states;
  for (std::int64_t rank = 0; rank < contents.run().ranks; ++rank) {
    const auto report = contents.reports.find({contents.run().attempt, rank});
    states.insert(report == contents.reports.end() ? "running" : report->second.state);
  }
  if (states.contains("failed")) return "failed";
  return states.size() != 1 || states.contains("running") ? "unfinished" : *states.begin();
}

}  // namespace

std::vector<Result> results_of(const Catalog& run) {
  std::vector<Result> results;
  results.reserve(run.run().instances.size());
  for (const Instance& instance : run.run().instances) {
    results.push_back({.row = std::ssize(results) + 1,
                       .onnx = instance.onnx,
                       .vnnlib = instance.vnnlib,
                       .verdict = "unknown"});
  }
  add_tallies(run, results);
  add_findings(run, results);
  for (Result& result : results) {
    if (!result.status.empty()) continue;
    // Before format 3, a row whose centre alone was evaluated has 1.
    const bool searched = result.evaluations > (is_differential(run) || !result.message.empty() ? 0 : 1);
    result.status = searched ? status::kSurvived : status::kUnsearched;
    if (!searched && result.message.empty())
      result.message = "not searched: the run ended before its turn; --resume takes it first";
  }
  return results;
}

Totals totals_of(const Catalog& run, const std::vector<Result>& results) {
  const Manifest& manifest = run.run();
  Totals totals{
      .state = state_of(run), .attempts = manifest.attempt, .ranks = manifest.ranks, .seed = manifest.seed};
  totals.specs = std::ssize(results);
  for (const char* name : status::kAll) totals.statuses[name] = 0;
  for (const Result& result : results) {
    if (!result.engine.empty()) totals.engines.insert(result.engine);
    ++totals.statuses[result.status];
    totals.violations += result.violations;
    totals.violating_lanes += result.violating_lanes;
    totals.evaluations += result.evaluations;
  }
  totals.sat = totals.rows(status::kBroken);
  totals.errors = totals.rows(status::kError);
  totals.skipped = totals.rows(status::kMisclassified);
  for (const FindingEntry* finding : run.failures())
    totals.seconds = std::max(totals.seconds, finding->seconds);
  for (const auto& [key, report] : run.reports) {
    totals.seconds = std::max(totals.seconds, report.seconds);
    for (const Count& count : report.counts) totals.counts[count.name] += count.value;
    totals.seeds_imported += report.seeds_imported;
    totals.covered = std::max(totals.covered, report.covered);
    totals.cells = std::max(totals.cells, report.cells);
  }
  if (totals.rows(status::kUnsearched) > 0) totals.budget_for_all = budget_for_all(manifest, totals);
  return totals;
}

std::string results_csv(const std::vector<Result>& results) {
  std::string text =
      "row,onnx,vnnlib,verdict,violations,first_seconds,evaluations,best_margin,message,engine,violating_"
      "lanes,status\n";
  for (const Result& r : results) {
    text += fmt::format("{},{},{},{},{},{},{},{},{},{},{},{}\n", r.row, csv_text_cell(r.onnx),
                        csv_text_cell(r.vnnlib), r.verdict, r.violations,
                        r.first_seconds ? fmt::format("{:.3f}", *r.first_seconds) : "", r.evaluations,
                        r.best_margin ? fmt::format("{:.6g}", *r.best_margin + 0.0) : "",
                        csv_text_cell(r.message), r.engine, r.violating_lanes, r.status);
  }
  return text;
}

std::string summary_json(const Totals& totals) {
  return nlohmann::json(totals).dump(2) + "\n";
}

Totals parse_summary_json(const std::string& text) {
  try {
    const nlohmann::json summary = nlohmann::json::parse(text);
    Totals totals = summary.get<Totals>();
    totals.state = summary.at("state");
    return totals;
  } catch (const nlohmann::json::exception&) {
    throw InputError("this summary is damaged");
  }
}

}  // namespace harrow
