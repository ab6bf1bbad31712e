#include "workflow/sweep_results.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "support/output_file.h"
#include "workflow/sweep_run.h"

namespace harrow {
namespace {

/// The mean, and the range if there is one.
std::string spread_of(const std::vector<double>& values) {
  if (values.empty()) return "";
  const auto [least, most] = std::ranges::minmax(values);
  const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  return least == most ? fmt::format("{:.6g}", mean)
                       : fmt::format("{:.6g} ({:.6g} to {:.6g})", mean, least, most);
}

std::string cells_of(const Totals& totals) {
  const auto cell = [](const std::optional<double>& share) { return share ? fmt::to_string(*share) : ""; };
  if (totals.specs == 0) return totals.state + ",,,,,,,,";
  return fmt::format("{},{},{},{},{},{},{:.3f},{},{}", totals.state, totals.specs, totals.sat,
                     totals.rows(status::kUnsearched), totals.errors, totals.evaluations, totals.seconds,
                     cell(totals.clean_accuracy), cell(totals.robust_accuracy));
}

struct Repeats {
  std::string name;
  int planned = 0;
  std::vector<double> broken, unsearched, percents;
};

}  // namespace

std::vector<std::vector<std::string>> write_results(const Sweep& sweep) {
  std::vector<Totals> runs;
  std::vector<std::string> cells;
  cells.reserve(sweep.runs.size());
  for (const Options& run : sweep.runs)
    cells.push_back(cells_of(runs.emplace_back(progress_of(RunFolder(run.out)))));
  replace_file(
      sweep.folder() / "sweep-results.csv",
      sweep_csv(sweep,
                "state,specs,sat,unsearched,errors,run_evaluations,seconds,clean_accuracy,robust_accuracy",
                cells));

  std::vector<Repeats> groups;
  std::map<std::string, size_t> places;
  for (const Variant& variant : sweep.variants) {
    const std::string text = describe(variant);
    const std::string name = variant.values.empty() ? variant.study : text.substr(0, text.rfind(", repeat"));
    const auto [place, is_new] = places.try_emplace(name, groups.size());
    Repeats& group = is_new ? groups.emplace_back(name) : groups[place->second];
    ++group.planned;
    const Totals& totals = runs[variant.run];
    if (totals.state != "finished") continue;
    group.broken.push_back(static_cast<double>(totals.sat));
    group.unsearched.push_back(static_cast<double>(totals.rows(status::kUnsearched)));
    if (totals.robust_accuracy) group.percents.push_back(std::round(1000 * *totals.robust_accuracy) / 10);
  }
  const bool on_data = std::ranges::any_of(runs, [](const Totals& totals) { return totals.samples > 0; });
  std::vector<std::vector<std::string>> table = {
      {"variant", "finished", "broken", "unsearched", on_data ? "robust %, at most" : ""}};
  for (const Repeats& group : groups) {
    table.push_back({group.name, fmt::format("{} of {}", group.broken.size(), group.planned),
                     spread_of(group.broken), spread_of(group.unsearched), spread_of(group.percents)});
  }
  return table;
}

}  // namespace harrow
