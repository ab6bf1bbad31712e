#include "campaign/status.h"

#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/summary.h"
#include "store/merge.h"
#include "store/summary.h"
#include "support/exit_status.h"
#include "support/json.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

void print_ranks(const Catalog& run) {
  constexpr std::int64_t kMostShown = 32;
  for (const auto& [key, report] : run.reports) {
    if (report.attempt != run.run().attempt || report.rank >= kMostShown) continue;
    std::int64_t evaluations = 0;
    for (const Tally& tally : report.tallies) evaluations += tally.evaluations;
    fmt::print("  rank {} on {}, {}: {} evaluations as of its checkpoint at {:.0f} s\n", report.rank,
               report.host, report.device, abbreviate(static_cast<double>(evaluations)), report.seconds);
  }
  if (run.run().ranks > kMostShown)
    fmt::print("  and {} more\n", count_of(run.run().ranks - kMostShown, "rank"));
}

}  // namespace

int status_command(const Words& words) {
  const Syntax syntax{
      "status",
      {"DIR [--json]"},
      "Shows how far a run has come. The first word is its state: running, finished, stopped (by a signal "
      "or\n"
      "the end of its allocation), failed, or dead (killed without warning). Changes nothing.",
      "harrow status runs/a",
      1,
      1,
      {{"json", "", "print JSON: the totals so far, and the last progress"}}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  const RunFolder folder(arguments->operands[0]);
  const bool running = folder.has_writer();  // first: a run that ends meanwhile must not look dead
  const Catalog run = read_run(folder.path());
  const Totals totals = totals_of(run, results_of(run));
  std::string state = totals.state == "unfinished" ? "dead" : totals.state;
  if (running) state = "running";
  const std::optional<Status> last = read_status(folder.status());
  if (arguments->is_on("json")) {
    print_json(folder.path(), totals,
               {{"state", state}, {"progress", parse_json(last ? last->json() : "null")}});
    return kExitFinished;
  }

  const std::string found =
      is_differential(run)
          ? fmt::format("{} in {}", count_of(totals.violations, "distinct fault"),
                        count_of(totals.evaluations, "case"))
          : fmt::format("{} of {} broken, {} stored", totals.sat, count_of(totals.specs, "spec"),
                        count_of(totals.violations, "counterexample"));
  fmt::print("{}: attempt {} on {}; {}, {}\n", state, totals.attempts, count_of(totals.ranks, "rank"), found,
             count_of(totals.errors, "error"));
  if (!is_differential(run)) print_statuses(totals);
  print_accuracy(totals);
  if (running || state == "dead")
    fmt::print("  (rows count as searched from their rank's next checkpoint on)\n");
  if (last) fmt::print("  last heard at {}\n", last->line());
  print_ranks(run);
  const std::string word = shell_word(folder.path().string());
  if (!running && state != "finished")
    fmt::print("Carry on with: harrow {} --resume --out {}\n", command_of(run), word);
  if (state == "finished" && !totals.budget_for_all.empty())
    fmt::print("Search the rest with: harrow {} --resume --out {} {}\n", command_of(run), word,
               totals.budget_for_all);
  if (!running && !folder.list_segments().empty())
    fmt::print("Build store.h5 and results.csv with: harrow merge {}\n", word);
  return kExitFinished;
}

}  // namespace harrow::cli
