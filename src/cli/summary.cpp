#include "cli/summary.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "store/run_folder.h"
#include "support/text.h"

namespace harrow::cli {

void print_statuses(const Totals& totals) {
  const auto print = [&](const char* status, const char* meaning) {
    if (totals.rows(status) > 0) fmt::print("  {} {}: {}\n", totals.rows(status), status, meaning);
  };
  print(status::kUnsearched, "the run ended before their turn, so nothing is known of them");
  print(status::kNonfinite, "the model gives NaN or infinity inside the box");
  print(status::kSurvived, "no counterexample was found, which proves nothing");
  print(status::kMisclassified, "skipped, as the model already gets them wrong");
  if (2 * totals.skipped > totals.specs)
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
  fmt::print("Broke {} of {} in {:.1f} s{}.\n", totals.sat, count_of(totals.specs, "spec"), totals.seconds,
             totals.state == "finished" ? "" : ", and stopped early");
  fmt::print("  {} confirmed by ONNX Runtime\n", count_of(totals.violations, "counterexample"));
  if (totals.jpeg_tried > 0)
    fmt::print("  all outlast a PNG round trip, and {} of {} a JPEG one\n", totals.jpeg_held,
               totals.jpeg_tried);
  print_statuses(totals);
  if (!totals.engines.empty()) {
    fmt::print("  {} evaluations ({}/s) by {} on {}\n", abbreviate(evaluations),
               abbreviate(evaluations / std::max(totals.seconds, 1e-3)), fmt::join(totals.engines, " and "),
               count_of(totals.ranks, "rank"));
  }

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
  } else if (totals.rows(status::kSurvived) > 0) {
    fmt::print("  search longer             harrow run --resume --out {} --time {:.0f}\n", run,
               std::max(60.0, 4 * std::round(totals.seconds)));
  }
}

}  // namespace harrow::cli
