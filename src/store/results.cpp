#include "store/results.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/csv.h"

namespace harrow {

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
      if (tally.label != kNoLabel) result.label = tally.label;
      if (tally.predicted != kNoLabel) result.predicted = tally.predicted;
      if (tally.seconds > 0) result.seconds = result.seconds.value_or(0) + tally.seconds;
      if (!tally.engine.empty()) result.engine = tally.engine;
      // A later attempt's word replaces an earlier one's; within an attempt, an error prevails.
      std::int64_t& attempt = attempt_of_message[tally.row - 1];
      if (attempt < report.attempt || tally.error || result.message.empty() ||
          (result.message.starts_with(kRemark) && !tally.message.empty())) {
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
  for (const FindingEntry* finding : run.deepest_of_each_row()) {
    Result& result = results[finding->row - 1];
    if (result.violations == 0) continue;
    raise(result.best_margin, finding->margin);
    result.predicted = finding->predicted == kNoLabel ? std::nullopt : std::optional(finding->predicted);
    if (run.radius_of(*finding) > 0) result.epsilon = run.radius_of(*finding);
  }
  for (const FindingEntry* finding : run.of_kind(kMinimized)) {
    std::optional<double>& epsilon = results[finding->row - 1].epsilon;
    if (epsilon) epsilon = std::min(*epsilon, run.radius_of(*finding));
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

}  // namespace

std::vector<double> first_passes_of(const Catalog& run) {
  std::vector<double> shares(run.run().instances.size(), 0);
  for (const auto& [key, report] : run.reports) {
    for (const Tally& tally : report.tallies)
      shares[tally.row - 1] += tally.evaluations > 0 ? tally.first_pass : 0;
  }
  return shares;
}

std::vector<Result> results_of(const Catalog& run) {
  std::vector<Result> results;
  results.reserve(run.run().instances.size());
  for (const Instance& instance : run.run().instances) {
    results.push_back({.row = std::ssize(results) + 1,
                       .onnx = instance.onnx,
                       .vnnlib = instance.vnnlib,
                       .verdict = "unknown",
                       .list = instance.list,
                       .expected = instance.expected});
  }
  add_tallies(run, results);
  add_findings(run, results);
  const std::vector<double> first_passes = first_passes_of(run);
  for (Result& result : results) {
    if (!result.status.empty()) continue;
    const bool is_explained = !result.message.empty() && !result.message.starts_with(kRemark);
    // Before format 3, a row whose centre alone was evaluated has 1.
    const bool began = result.evaluations > (is_differential(run) || is_explained ? 0 : 1);
    const bool searched = began && first_passes[result.row - 1] >= 1;
    result.status = searched ? status::kSurvived : status::kUnsearched;
    if (!searched && !is_explained) {
      result.message = fmt::format("not searched: the run ended {}; --resume takes it first",
                                   began ? "during its first pass" : "before its turn");
    }
  }
  return results;
}

std::string results_csv(const std::vector<Result>& results) {
  std::string text =
      "row,onnx,vnnlib,verdict,violations,first_seconds,evaluations,best_margin,message,engine,violating_"
      "lanes,status,list,label,predicted,epsilon,seconds,expected\n";
  const auto cell = [](const auto& number) { return number ? fmt::to_string(*number) : ""; };
  for (const Result& r : results) {
    text += fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\n", r.row,
                        csv_text_cell(r.onnx), csv_text_cell(r.vnnlib), r.verdict, r.violations,
                        r.first_seconds ? fmt::format("{:.3f}", *r.first_seconds) : "", r.evaluations,
                        r.best_margin ? fmt::format("{:.6g}", *r.best_margin + 0.0) : "",
                        csv_text_cell(r.message), r.engine, r.violating_lanes, r.status,
                        csv_text_cell(r.list), cell(r.label), cell(r.predicted), cell(r.epsilon),
                        r.seconds ? fmt::format("{:.3f}", *r.seconds) : "", r.expected);
  }
  return text;
}

}  // namespace harrow
