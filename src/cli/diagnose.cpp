#include "diagnose/diagnose.h"

#include <fmt/ranges.h>

#include "campaign/rank_resources.h"
#include "cli/arguments.h"
#include "cli/task_progress.h"
#include "cluster/solo.h"
#include "diagnose/training_data.h"
#include "options/job_file.h"
#include "options/resolve.h"
#include "store/merge.h"
#include "support/console.h"
#include "support/exit_status.h"
#include "support/output_file.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

Syntax diagnose_syntax() {
  return {"diagnose",
          {"DIR [--training PATH] [options]"},
          "Groups a run's findings into failure modes, names the classes, regions, frequencies and neurons "
          "behind each,\n"
          "and tests each by removing it. Then it looks for a shortcut, a class imbalance and overfitting.\n"
          "It saves diagnosis.json in DIR, for the report.",
          "harrow diagnose runs/a --training train.npz",
          1,
          1,
          TaskProgress::flags(
              {{"training", "PATH", "the data that the model was trained on, in any form that --data takes"},
               {"labels", "FILE", "the labels of --training, where it does not hold them"},
               {"json", "", "print JSON instead of text"}})};
}

void print_mode(const Mode& mode) {
  constexpr size_t kMostPairs = 4;
  std::vector<std::string> pairs;
  for (const ClassPair& pair : std::span(mode.pairs).first(std::min(mode.pairs.size(), kMostPairs)))
    pairs.push_back(fmt::format("; {} from {}", pair.findings, pair.source));
  fmt::print("  {}: {}{}\n", mode.outcome, count_of(mode.findings, "finding"), fmt::join(pairs, ""));
  for (const Suspect& suspect : mode.suspects) {
    fmt::print("    {} {}: {}. Without: {:.0f}% go, {:.0f}% of the rise is lost; control {:.0f}%, {:.0f}%\n",
               suspect.kind, suspect.name, suspect.confirmed ? "confirmed" : "not confirmed",
               100 * suspect.removed.gone, 100 * suspect.removed.lost, 100 * suspect.control.gone,
               100 * suspect.control.lost);
  }
}

void print_diagnosis(const Diagnosis& diagnosis) {
  fmt::print("{}: {} in {}\n", diagnosis.model, count_of(diagnosis.findings, "finding"),
             count_of(std::ssize(diagnosis.modes), "failure mode"));
  for (const Weakness& weakness : diagnosis.weaknesses)
    fmt::print("  {}: {}. {}\n", weakness.kind, weakness.verdict, weakness.evidence);
  for (const Mode& mode : diagnosis.modes) print_mode(mode);
}

}  // namespace

int diagnose_command(const Words& words) {
  const std::optional<Arguments> arguments = parse_arguments(diagnose_syntax(), words);
  if (!arguments) return kExitFinished;
  Options options;
  arguments->apply_to(options);
  const RunFolder folder = run_folder(arguments->operands[0]);
  std::optional<TaskProgress> progress(options);
  const Catalog run = read_run(folder.path());
  Plan rules = plan_in(run.run().options, folder.job());
  rules.property.ensemble.clear();  // the row's own model is the one to explain
  StoredRows rows(run, folder.path(), rules);
  rows.refuse_texts("harrow diagnose");
  rows.refuse_tasks("harrow diagnose");
  SoloCluster alone;
  const RankResources resources(alone, resolve(options).resources);
  const auto training = [&](const Instance& row, const Domain& domain) -> std::optional<Examples> {
    if (!arguments->flags.contains("training")) return std::nullopt;
    return read_training_data(arguments->flag("training", ""), options.labels, row, domain, rules);
  };
  const std::vector<Diagnosis> diagnoses =
      diagnose(run, rows, training, options.engine, resources.hardware(),
               [&](const std::string& state) { return progress->go_on(state); });
  const bool stopped = progress->was_stopped();
  const int status = stopped && StopSignals::received() ? kExitResumable : kExitFinished;
  progress.reset();
  if (stopped) console::line("Stopped early; the diagnosis has only what was finished.");
  if (stopped && diagnoses.empty()) return status;
  const std::string json = diagnoses_json(diagnoses);
  replace_file(folder.diagnosis(), json);
  if (arguments->is_on("json")) {
    fmt::print("{}", json);
  } else if (diagnoses.empty()) {
    fmt::print("The run has no finding to explain.\n");
  } else {
    std::ranges::for_each(diagnoses, print_diagnosis);
  }
  return status;
}

}  // namespace harrow::cli
