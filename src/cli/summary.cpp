#include "cli/summary.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "store/run_folder.h"
#include "support/json.h"
#include "support/text.h"

namespace harrow::cli {

namespace {

using Table = std::vector<std::vector<std::string>>;

std::string with_interval(std::optional<double> share, const std::optional<Interval>& interval) {
  return percent(share) +
         (interval ? fmt::format(" ({} to {})", percent((*interval)[0]), percent((*interval)[1])) : "");
}

void print_subtotals(const char* name, const std::vector<Subtotal>& groups) {
  constexpr size_t kMostShown = 50;
  if (groups.size() < 2 || groups.size() > kMostShown) return;
  Table table = {{name, "specs", "broken", "survived", "unsearched", "other"}};
  for (const Subtotal& group : groups) {
    std::vector<std::string>& line = table.emplace_back(std::vector{group.name, std::to_string(group.specs)});
    std::int64_t other = group.specs;
    for (const char* one : {status::kBroken, status::kSurvived, status::kUnsearched}) {
      line.push_back(std::to_string(group.statuses.at(one)));
      other -= group.statuses.at(one);
    }
    line.push_back(std::to_string(other));
  }
  fmt::print("\n");
  print_table(table);
}

void print_expectations(const std::map<std::string, std::int64_t>& counts) {
  if (counts.empty()) return;
  fmt::print("  {} of the {} that were expected to be sat, and {} with no known verdict\n",
             counts.at("found"), counts.at("found") + counts.at("missed"), counts.at("new"));
  if (counts.at("contradicted") > 0) {
    fmt::print("  {} expected to be unsat but broken: see the expected column\n",
               count_of(counts.at("contradicted"), "row"));
  }
}

void print_settling(const Totals& totals) {
  if (totals.rows(status::kUnsearched) > 0 || totals.rows(status::kSurvived) == totals.exhausted) return;
  fmt::print("  {}: the last doubling of the work broke {}, and a typical survivor had {}\n",
             totals.settled ? "settled" : "not settled", count_of(totals.lately_broken, "row"),
             count_of(totals.survivor_evaluations, "evaluation"));
}

}  // namespace

void print_table(const Table& lines) {
  std::vector<size_t> widths(lines[0].size(), 0);
  for (const std::vector<std::string>& line : lines) {
    for (size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  for (const std::vector<std::string>& line : lines) {
    std::string text;
    for (size_t i = 0; i < line.size(); ++i) text += fmt::format("  {:<{}}", line[i], widths[i]);
    fmt::print("{}\n", text.substr(0, text.find_last_not_of(' ') + 1));
  }
}

void print_accuracy(const Totals& totals) {
  if (totals.samples == 0) return;
  if (totals.kept == "label") {
    fmt::print("Clean accuracy: {} on {}.\n", with_interval(totals.clean_accuracy, totals.clean_interval),
               count_of(totals.samples, "sample"));
  }
  const std::string measure =
      totals.kept == "label" ? "Robust accuracy" : "Samples that keep the " + totals.kept;
  const std::vector<CurvePoint> unstated = {
      {0, totals.robust_accuracy, totals.robust_interval, totals.robust_range}};
  const std::string conditions = totals.conditions.empty() ? "" : " with " + totals.conditions;
  for (const auto& [epsilon, share, interval, range, radius] :
       totals.curve.empty() ? unstated : totals.curve) {
    fmt::print("{}{}{}: {}{}.\n", measure, epsilon > 0 ? fmt::format(" at {} {}", totals.norm, radius) : "",
               conditions, share ? "at most " : "",
               share ? with_interval(share, interval)
                     : fmt::format("unknown; the samples that were not searched there could make it {} to {}",
                                   percent(range[0]), percent(range[1])));
  }
  fmt::print(
      "  {} is an upper bound: a longer search may break more. Brackets hold 95% confidence intervals.\n",
      totals.kept == "label" ? measure : "That");
}

void print_json(const std::filesystem::path& folder, const Totals& totals, const nlohmann::json& more) {
  nlohmann::json all = parse_json(summary_json(totals));
  all["folder"] = folder.string();
  all.update(more);
  fmt::print("{}", json_text(all));
}

void print_statuses(const Totals& totals) {
  const auto print = [&](const char* status, std::string_view meaning) {
    if (totals.rows(status) > 0) fmt::print("  {} {}: {}\n", totals.rows(status), status, meaning);
  };
  print(status::kUnsearched, "the run ended before they had a whole first pass, so nothing is known of them");
  print(status::kNonfinite, "the model gives NaN or infinity inside the box");
  if (totals.exhausted == 0) {
    print(status::kSurvived, "no counterexample was found, which proves nothing");
  } else {
    print(status::kSurvived,
          fmt::format("no counterexample was found, and {} had nothing left to try", totals.exhausted));
  }
  print(status::kMisclassified, "skipped, as the model already gets them wrong");
  if (2 * totals.rows(status::kMisclassified) > totals.specs)
    fmt::print("  so many suggest wrong labels, --mean, --std or --range, or a faulty export\n");
  print(status::kEmpty, "no input meets the bounds");
  if (totals.errors > 0)
    fmt::print("  {} could not be searched: see the message column\n", count_of(totals.errors, "row"));
}

void print_summary(const std::filesystem::path& folder, const Totals& totals) {
  const auto evaluations = static_cast<double>(totals.evaluations);
  const std::int64_t unsearched = totals.rows(status::kUnsearched);
  if (unsearched > 0) {
    fmt::print("Not searched: {} of {}. Reaching all should take {}.\n", unsearched,
               count_of(totals.specs, "spec"), totals.budget_for_all);
  }
  print_accuracy(totals);
  fmt::print("Broke {} of {} in {:.1f} s{}.\n", totals.sat, count_of(totals.specs, "spec"), totals.seconds,
             totals.state == "finished" ? "" : ", and stopped early");
  fmt::print("  {} confirmed by ONNX Runtime\n", count_of(totals.violations, "counterexample"));
  if (totals.jpeg_tried > 0)
    fmt::print("  all outlast a PNG round trip, and {} of {} a JPEG one\n", totals.jpeg_held,
               totals.jpeg_tried);
  print_expectations(totals.expected);
  print_statuses(totals);
  print_settling(totals);
  if (!totals.engines.empty()) {
    fmt::print("  {} evaluations ({}/s) by {} on {}\n", abbreviate(evaluations),
               abbreviate(evaluations / std::max(totals.seconds, 1e-3)), fmt::join(totals.engines, " and "),
               count_of(totals.ranks, "rank"));
  }
  totals.lists.size() > 1 ? print_subtotals("list", totals.lists) : print_subtotals("model", totals.models);

  const std::string run = shell_word(folder.string());
  fmt::print("\nNext:\n  see each spec's verdict   {}\n", RunFolder(folder).results().string());
  if (const RunFolder files(folder); std::filesystem::exists(files.targets()))
    fmt::print("  see the targets reached   {}\n", files.targets().string());
  fmt::print("  write the report          harrow report {}\n", run);
  if (totals.sat > 0) {
    fmt::print("  get the counterexamples   harrow export {} --to {}\n", run,
               shell_word((folder / "witnesses").string()));
    fmt::print("  check them again          harrow replay {}\n", run);
  }
  if (totals.state != "finished") {
    fmt::print("  carry on                  harrow run --resume --out {}\n", run);
  } else if (unsearched > 0) {
    fmt::print("  search the rest           harrow run --resume --out {} {}\n", run, totals.budget_for_all);
  } else if (totals.rows(status::kSurvived) > totals.exhausted) {
    fmt::print("  search longer             harrow run --resume --out {} {}\n", run, totals.longer_budget);
  }
}

}  // namespace harrow::cli
