#include "store/summary.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "harrow/error.h"
#include "store/trend.h"
#include "support/json.h"
#include "support/text.h"

namespace harrow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Subtotal, name, specs, evaluations, statuses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CurvePoint, epsilon, robust_accuracy, interval, range, radius)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Totals, state, attempts, ranks, engines, seed, seconds, specs,
                                                sat, errors, violations, violating_lanes, evaluations,
                                                seeds_imported, covered, cells, jpeg_tried, jpeg_held, counts,
                                                statuses, budget_for_all, longer_budget, samples, kept, norm,
                                                clean_accuracy, robust_accuracy, clean_interval,
                                                robust_interval, robust_range, curve, lists, models, expected,
                                                settled, lately_broken, survivor_evaluations, exhausted,
                                                robust_outlook, conditions)

namespace {

/// Rounded up to two digits, and as the flag that the run has.
std::string budget_of(const Manifest& run, const Totals& totals, double factor) {
  const bool counts_work = number_in(run, "evaluations").has_value();
  const double needed =
      factor * std::max(counts_work ? static_cast<double>(totals.evaluations) : totals.seconds, 1.0);
  const double unit = std::max(std::pow(10, std::floor(std::log10(needed)) - 1), 1.0);
  return fmt::format("--{} {:.0f}", counts_work ? "evaluations" : "time", std::ceil(needed / unit) * unit);
}

std::string longer_budget(const Manifest& run, const Totals& totals) {
  constexpr double kFactor = 4;
  constexpr double kLeastSeconds = 60;
  if (const std::optional<double> each = number_in(run, "spec-evaluations")) {
    return fmt::format("--spec-evaluations {:.0f}",
                       kFactor * std::max(*each, static_cast<double>(totals.survivor_evaluations)));
  }
  const bool is_brief = !number_in(run, "evaluations") && kFactor * totals.seconds < kLeastSeconds;
  return is_brief ? fmt::format("--time {}", kLeastSeconds) : budget_of(run, totals, kFactor);
}

std::string conditions_of(const Manifest& run) {
  std::vector<std::string> flags;
  for (const char* key : {"transforms", "grid", "target", "disjuncts", "min-psnr", "min-ssim"}) {
    if (const std::string value = option_in(run, key); !value.empty() && value != "auto" && value != "none")
      flags.push_back(
          fmt::format("--{} {}", key, value.find(' ') == std::string::npos ? value : shell_word(value)));
  }
  // A task's defaults are only in the recipe.
  const auto recipe = parse_json_or_null(run.instances[0].recipe);
  const auto terms = recipe.contains("outputs") ? recipe["property"] : nlohmann::json();
  for (std::string key : {"task", "pixel_share", "min_cosine", "events", "objects", "min_iou"}) {
    if (!terms.contains(key)) continue;
    std::string value = json_line(terms[key]);
    std::erase_if(value, [](char letter) { return letter == '"' || letter == '[' || letter == ']'; });
    std::ranges::replace(key, '_', '-');
    flags.push_back(fmt::format("--{} {}", key, value));
  }
  if (const std::string further = option_in(run, "ensemble"); !further.empty() && further != "auto")
    flags.emplace_back("--ensemble");
  return fmt::to_string(fmt::join(flags, " "));
}

/// By a `key` of the rows, in the order of their first ones. Rows without one are left out.
std::vector<Subtotal> subtotals(const Manifest& run, std::span<const Result> results,
                                std::string Instance::* key, std::string Instance::* name) {
  std::vector<Subtotal> groups;
  std::map<std::string_view, size_t> places;
  for (const Result& result : results) {
    const Instance& row = run.instances[result.row - 1];
    if ((row.*key).empty()) continue;
    const auto [place, is_new] = places.try_emplace(row.*key, groups.size());
    if (is_new) {
      groups.push_back({row.*name});
      for (const char* one : status::kAll) groups.back().statuses[one] = 0;
    }
    Subtotal& group = groups[place->second];
    ++group.specs;
    ++group.statuses[result.status];
    group.evaluations += result.evaluations;
  }
  return groups;
}

std::map<std::string, std::int64_t> expectations(std::span<const Result> results) {
  if (std::ranges::all_of(results, &std::string::empty, &Result::expected)) return {};
  std::map<std::string, std::int64_t> counts = {{"found", 0}, {"missed", 0}, {"contradicted", 0}, {"new", 0}};
  for (const Result& result : results) {
    if (result.expected == "sat") {
      ++counts[result.verdict == "sat" ? "found" : "missed"];
    } else if (result.verdict == "sat") {
      ++counts[result.expected == "unsat" ? "contradicted" : "new"];
    }
  }
  return counts;
}

void add_accuracy(const Catalog& run, std::span<const Result> results, const Trend& trend, Totals& totals) {
  const auto recipe = parse_json_or_null(run.run().instances[0].recipe);
  if (!recipe.is_object() || recipe.value("source", "") == "box") return;
  if (recipe.value("label", 0) < 0) totals.kept = recipe.contains("property") ? "property" : "answer";
  totals.samples = totals.specs;
  totals.norm = run.run().norm;
  const Accuracy clean = totals.kept == "label" ? clean_accuracy(results) : Accuracy{};
  const Accuracy robust = robust_accuracy(run, results, kInfinity);
  std::tie(totals.clean_accuracy, totals.clean_interval) = std::tie(clean.share, clean.interval);
  std::tie(totals.robust_accuracy, totals.robust_interval) = std::tie(robust.share, robust.interval);
  totals.robust_range = robust.range;
  if (robust.share)
    totals.robust_outlook = *robust.share - trend.yet_to_break / static_cast<double>(totals.samples);
  totals.conditions = conditions_of(run.run());
  for (const double epsilon : run.run().epsilons) {
    const Accuracy here = robust_accuracy(run, results, epsilon);
    totals.curve.push_back({epsilon, here.share, here.interval, here.range, radius_text(epsilon)});
  }
}

/// By what first passes have cost, with some to spare. Rows that broke were cheap, so those that are under
/// way count on their own too.
std::string budget_for_all(const Catalog& run, std::span<const Result> results, const Totals& totals) {
  constexpr double kSpare = 1.25;
  constexpr double kFactorIfUnknown = 8;
  const std::vector<double> first_passes = first_passes_of(run);
  double begun = 0;
  double spent = 0;
  for (const Result& result : results) {
    if (result.status != status::kUnsearched || first_passes[result.row - 1] == 0) continue;
    begun += first_passes[result.row - 1];
    spent += static_cast<double>(result.evaluations);
  }
  const double left = static_cast<double>(totals.rows(status::kUnsearched)) - begun;
  const double reached = static_cast<double>(totals.specs) - left;
  double more = totals.rows(status::kSurvived) > 0 || begun > 0 ? left / reached : kFactorIfUnknown;
  if (begun > 0) more = std::max(more, left * spent / begun / static_cast<double>(totals.evaluations));
  return budget_of(run.run(), totals, kSpare * (1 + more));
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
  for (const FindingEntry* finding : run.failures())
    totals.seconds = std::max(totals.seconds, finding->seconds);
  for (const auto& [key, report] : run.reports) {
    totals.seconds = std::max(totals.seconds, report.seconds);
    for (const Count& count : report.counts) totals.counts[count.name] += count.value;
    totals.seeds_imported += report.seeds_imported;
    totals.covered = std::max(totals.covered, report.covered);
    totals.cells = std::max(totals.cells, report.cells);
  }
  const Trend trend = trend_of(run, results);
  totals.settled = trend.is_settled;
  totals.lately_broken = trend.lately_broken;
  totals.survivor_evaluations = trend.survivor_evaluations;
  totals.exhausted = trend.exhausted;
  if (totals.rows(status::kUnsearched) > 0) totals.budget_for_all = budget_for_all(run, results, totals);
  totals.longer_budget = longer_budget(manifest, totals);
  totals.lists = subtotals(manifest, results, &Instance::list, &Instance::list);
  totals.models = subtotals(manifest, results, &Instance::onnx_path, &Instance::onnx);
  totals.expected = expectations(results);
  if (!is_differential(run) && !results.empty() && !manifest.instances[0].recipe.empty())
    add_accuracy(run, results, trend, totals);
  return totals;
}

std::string curve_csv(const Totals& totals) {
  if (totals.curve.size() < 2) return "";
  std::string text = "epsilon,robust_accuracy,low,high\n";
  for (const auto& [epsilon, share, interval, range, radius] : totals.curve) {
    text += share && interval
                ? fmt::format("{},{},{:.4f},{:.4f}\n", epsilon, *share, (*interval)[0], (*interval)[1])
                : fmt::format("{},,,\n", epsilon);
  }
  return text;
}

std::string summary_json(const Totals& totals) {
  return json_text(totals);
}

Totals parse_summary_json(const std::string& text) {
  try {
    const nlohmann::json summary = parse_json(text);
    Totals totals = summary.get<Totals>();
    totals.state = summary.at("state");
    return totals;
  } catch (const nlohmann::json::exception&) {
    throw InputError("this summary is damaged");
  }
}

}  // namespace harrow
