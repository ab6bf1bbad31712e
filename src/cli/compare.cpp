#include <fmt/ranges.h>

#include <algorithm>

#include "cli/arguments.h"
#include "cli/summary.h"
#include "options/job_file.h"
#include "store/comparison.h"
#include "store/merge.h"
#include "support/console.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/json.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

using Json = nlohmann::json;

struct Side {
  explicit Side(std::string place)
      : folder(std::move(place)), run(read_run(folder)), totals(totals_of(run, results_of(run))) {
    if (is_differential(run)) reject(folder, "this is a run of `harrow diff`, whose rows cannot be compared");
  }

  [[nodiscard]] Json json() const {
    const Json summary = parse_json(summary_json(totals));
    return {{"folder", folder},
            {"clean_accuracy", summary["clean_accuracy"]},
            {"robust_accuracy", summary["robust_accuracy"]}};
  }

  /// Such as `broken at 0.1, 7 taken for 2`.
  [[nodiscard]] std::string describe(const std::optional<Result>& result) const {
    if (!result) return "absent";
    const std::vector<std::string>& names = run.run().classes;
    const auto name_of = [&](std::int64_t label) {
      return label < std::ssize(names) ? excerpt(names[label]) : std::to_string(label);
    };
    std::string text = result->status;
    if (result->epsilon && run.run().epsilons.size() > 1) text += " at " + radius_text(*result->epsilon);
    if (result->label && result->predicted && result->predicted != result->label)
      text += fmt::format(", {} taken for {}", name_of(*result->label), name_of(*result->predicted));
    return text;
  }

  std::string folder;
  Catalog run;
  Totals totals;
};

void check_same_question(const Side& earlier, const Side& later) {
  const auto question_of = [](const Side& side) {
    return options_in(side.run.run().options, side.folder, question_options());
  };
  if (earlier.totals.kept != later.totals.kept) {
    reject(later.folder,
           "its samples must keep their {}, and those of {} their {}; give both runs the same labels",
           later.totals.kept, earlier.folder, earlier.totals.kept);
  }
  const Options was = question_of(earlier);
  const Options is = question_of(later);
  for (const Option& option : question_options()) {
    const auto value_of = [&](const Options& options) {
      if (option.is_path()) return count_of(std::ssize(values_of(option.print(options))), "model");
      std::vector<std::string> values = values_of(option.print(options));
      if (option.adds && !values.empty()) values = split(values[0], ',');
      std::ranges::sort(values);
      return fmt::format("{:?}", fmt::to_string(fmt::join(values, " ")));
    };
    if (value_of(was) == value_of(is)) continue;
    reject(later.folder, "it asks another question than {}: --{} is {}, and was {}; run it with --job {}",
           earlier.folder, option.name, value_of(is), value_of(was),
           shell_word(RunFolder(earlier.folder).job().string()));
  }
}

/// A search that is still breaking rows vouches for its survivors only against one that had no more work.
bool is_searched_too_little(const Side& earlier, const Side& later) {
  const Totals& totals = later.totals;
  if (totals.settled || 2 * totals.survivor_evaluations >= earlier.totals.survivor_evaluations) return false;
  std::fflush(stdout);
  console::error(
      fmt::format("--fail-on-regression: {} has not settled, and its survivors had {} against {}; give it {}",
                  later.folder, count_of(totals.survivor_evaluations, "evaluation"),
                  earlier.totals.survivor_evaluations, totals.longer_budget));
  return true;
}

const Result& either(const RowChange& row) {
  return row.after ? *row.after : row.before.value();
}

void print_changes_as_json(const Side& earlier, const Side& later, const std::vector<RowChange>& changes) {
  Json all = {{"old", earlier.json()}, {"new", later.json()}, {"rows", Json::array()}};
  for (const std::string_view kind : change::kAll)
    all["counts"][kind] = std::ranges::count(changes, kind, &RowChange::change);
  for (const RowChange& row : changes) {
    Json& line = all["rows"].emplace_back(Json{{"change", row.change}, {"spec", either(row).vnnlib}});
    for (const auto& [side, result] : {std::pair("old", &row.before), std::pair("new", &row.after)}) {
      line[fmt::format("{}_row", side)] = *result ? Json(result->value().row) : Json();
      line[fmt::format("{}_status", side)] = *result ? Json(result->value().status) : Json();
    }
  }
  fmt::print("{}", json_text(all));
}

void print_changes(const Side& earlier, const Side& later, const std::vector<RowChange>& changes) {
  if (later.totals.samples > 0 && later.totals.kept != "label") {
    fmt::print("Samples that keep the {}, at most: {}, and was {}.\n", later.totals.kept,
               percent(later.totals.robust_accuracy), percent(earlier.totals.robust_accuracy));
  } else if (later.totals.samples > 0) {
    fmt::print("Clean accuracy: {}, and was {}.\nRobust accuracy, at most: {}, and was {}.\n",
               percent(later.totals.clean_accuracy), percent(earlier.totals.clean_accuracy),
               percent(later.totals.robust_accuracy), percent(earlier.totals.robust_accuracy));
  }
  constexpr std::int64_t kMostShown = 10;
  for (const std::string_view kind : change::kAll) {
    const std::int64_t count = std::ranges::count(changes, kind, &RowChange::change);
    if (count == 0 && kind != change::kNewlyBroken) continue;
    std::string title(kind);
    std::ranges::replace(title, '_', ' ');
    fmt::print("{} {}\n", count, title);
    const std::int64_t most = kind == change::kNewlyBroken     ? count
                              : kind == change::kStillUnbroken ? 0
                                                               : kMostShown;
    for (std::int64_t shown = 0; const RowChange& row : changes) {
      if (row.change != kind || shown++ >= most) continue;
      fmt::print("  row {}, {:?}: {}; was {}\n", either(row).row, either(row).vnnlib,
                 later.describe(row.after), earlier.describe(row.before));
    }
    if (most > 0 && count > most) fmt::print("  and {} more, which --json lists\n", count - most);
  }
}

}  // namespace

int compare_command(const Words& words) {
  const Syntax syntax{"compare",
                      {"OLD NEW [options]"},
                      "Compares two runs on the same specs or samples, row by row: newly broken, mended, "
                      "still broken. Their\n"
                      "models may differ.",
                      "harrow compare runs/a runs/b --fail-on-regression",
                      2,
                      2,
                      {{"json", "", "print JSON, with every row"},
                       {"fail-on-regression", "",
                        "exit with status 1 if a row is newly broken, or NEW has not searched it"}}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  const Side earlier(arguments->operands[0]);
  const Side later(arguments->operands[1]);
  const std::vector<RowChange> changes = compare_runs(earlier.run, later.run);
  if (std::ranges::none_of(changes, [](const RowChange& row) { return row.before && row.after; }))
    reject(later.folder, "it has no spec or sample in common with {}", earlier.folder);
  check_same_question(earlier, later);
  if (const std::int64_t removed = std::ranges::count(changes, change::kRemoved, &RowChange::change);
      removed > 0 && arguments->is_on("fail-on-regression")) {
    reject(later.folder,
           "it lacks {} of {}, which could hide a regression; run it on the same specs or samples",
           count_of(removed, "row"), earlier.folder);
  }
  (arguments->is_on("json") ? print_changes_as_json : print_changes)(earlier, later, changes);
  const bool regressed = std::ranges::any_of(changes, [](const RowChange& row) {
    return row.change == change::kNewlyBroken || row.change == change::kUnknown;
  });
  if (!arguments->is_on("fail-on-regression")) return kExitFinished;
  return regressed || is_searched_too_little(earlier, later) ? kExitViolation : kExitFinished;
}

}  // namespace harrow::cli
