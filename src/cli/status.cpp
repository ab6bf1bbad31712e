#include "campaign/status.h"

#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/summary.h"
#include "store/merge.h"
#include "store/summary.h"
#include "store/usefulness.h"
#include "support/exit_status.h"
#include "support/json.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

void print_ranks(const Usefulness& use, std::int64_t ranks) {
  constexpr size_t kMostShown = 16;
  constexpr size_t kLeastUsefulShown = 8;
  const bool is_long = use.ranks.size() > kMostShown;
  if (use.search_share && ranks > 1)
    fmt::print("  the ranks searched for {:.0f}% of their time\n", 100 * *use.search_share);
  if (is_long)
    fmt::print("  the {} least useful of {}:\n", kLeastUsefulShown, count_of(std::ssize(use.ranks), "rank"));
  for (const RankUse& rank : is_long ? use.least_useful(kLeastUsefulShown) : use.ranks) {
    fmt::print(
        "  rank {} on {}, {}, as of {:.0f} s: {}{} evaluations, {:.3g}% of all\n", rank.rank, rank.host,
        rank.device, rank.seconds,
        rank.search_share ? fmt::format("searched for {:.0f}% of its time; ", 100 * *rank.search_share) : "",
        abbreviate(static_cast<double>(rank.evaluations)), 100 * rank.evaluation_share);
  }
  if (std::ssize(use.ranks) < ranks)
    fmt::print("  {} without a checkpoint yet\n", count_of(ranks - std::ssize(use.ranks), "rank"));
}

nlohmann::json json_of(const Usefulness& use) {
  nlohmann::json ranks = nlohmann::json::array();
  for (const RankUse& rank : use.ranks) {
    ranks.push_back({{"rank", rank.rank},
                     {"host", rank.host},
                     {"device", rank.device},
                     {"seconds", rank.seconds},
                     {"search_share", rank.search_share},
                     {"evaluations", rank.evaluations},
                     {"evaluation_share", rank.evaluation_share}});
  }
  return {{"search_share", use.search_share}, {"ranks", ranks}};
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
      {{"json", "", "print JSON: the totals so far, the last progress, and each rank's useful work"}}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  const RunFolder folder(arguments->operands[0]);
  const bool running = folder.has_writer();  // first: a run that ends meanwhile must not look dead
  const Catalog run = read_run(folder.path());
  const Totals totals = totals_of(run, results_of(run));
  std::string state = totals.state == "unfinished" ? "dead" : totals.state;
  if (running) state = "running";
  const std::optional<Status> last = read_status(folder.status());
  const Usefulness use = usefulness_of(run);
  if (arguments->is_on("json")) {
    print_json(folder.path(), totals,
               {{"state", state},
                {"progress", parse_json(last ? last->json() : "null")},
                {"useful_work", json_of(use)}});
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
  print_ranks(use, totals.ranks);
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
