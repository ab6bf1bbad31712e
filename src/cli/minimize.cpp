#include <fmt/format.h>

#include "campaign/rank_resources.h"
#include "cli/arguments.h"
#include "cluster/solo.h"
#include "diagnose/minimizer.h"
#include "options/job_file.h"
#include "problem/ensemble.h"
#include "problem/stored_rows.h"
#include "store/finding_tables.h"
#include "store/merge.h"
#include "store/segment_writer.h"
#include "support/exit_status.h"
#include "support/output_file.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

/// Minimizes findings, and holds the engine of one model at a time.
class RunMinimizer {
 public:
  RunMinimizer(StoredRows& rows, const std::string& engine, const Hardware& hardware)
      : rows_(rows), options_(rows.rules()), hardware_(hardware) {
    options_.engine = engine;
  }

  std::optional<Finding> shrink(const Finding& finding) {
    const auto [domain, oracle] = rows_.open(finding.row);
    // The engine may leave out a Softmax, and has a grid, for specs of one kind alone.
    const std::tuple use(oracle, domain->plan().only_orders(), runs_past_one(domain->plan()));
    if (std::exchange(use_, use) != use) {
      ensemble_.emplace(rows_.cache(), rows_.instance(finding.row).models(), std::vector{&domain->plan()},
                        options_, hardware_);
      ensemble_->verify();
      ensemble_->wrap(*domain);
    }
    return minimize(finding, *domain, *oracle, ensemble_->engine(), options_);
  }

 private:
  StoredRows& rows_;
  Options options_;
  Hardware hardware_;
  std::tuple<std::shared_ptr<const Oracle>, bool, bool> use_;
  std::optional<Ensemble> ensemble_;
};

void print_gains(const Contents& run) {
  const std::map<std::uint64_t, const Finding*> minimized = minimized_by_parent(run);
  fmt::print("The store has {}.\n", count_of(std::ssize(minimized), "minimized finding"));
  for (const char* name : {"linf", "l2", "changed"}) {
    double before = 0;
    double after = 0;
    double count = 0;
    for (const auto& [parent, finding] : minimized) {
      const std::vector<double> first = detail(run.findings.at(parent), name);
      if (first.empty()) continue;  // from the first format version
      before += first[0];
      after += detail(*finding, name).at(0);
      ++count;
    }
    if (count > 0) fmt::print("  mean {}: from {:.4g} to {:.4g}\n", name, before / count, after / count);
  }
}

}  // namespace

int minimize_command(const Words& words) {
  const Syntax syntax{
      "minimize",
      {"DIR [options]"},
      "Shrinks each row's deepest finding toward its original, in size and in inputs changed, while it still "
      "breaks\n"
      "its spec. The results are added to the store; `harrow export --minimized` writes them.",
      "harrow minimize runs/a",
      1,
      1,
      {flag_of_option("threads"), flag_of_option("device"), flag_of_option("engine")}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  Options options;
  arguments->apply_to(options);
  const RunFolder folder = run_folder(arguments->operands[0]);
  const Descriptor lock = folder.lock();
  const Contents run = merge_run(folder);
  StoredRows rows(run, rules_in(run.run().options, folder.job()));
  SoloCluster alone;
  const RankResources resources(alone, options);
  RunMinimizer minimizer(rows, options.engine, resources.hardware());
  SegmentWriter writer(folder, run.run().attempt, 0);
  const std::map<std::uint64_t, const Finding*> done = minimized_by_parent(run);
  for (const Finding* finding : rows.by_model(deepest_findings(run, kViolation))) {
    if (done.contains(finding->id)) continue;
    const std::optional<Finding> smaller = minimizer.shrink(*finding);
    if (!smaller || run.findings.contains(smaller->id)) continue;
    make_folders(folder.segments());
    writer.publish({.findings = {{smaller->id, *smaller}}});
  }
  print_gains(merge_run(folder));
  return kExitFinished;
}

}  // namespace harrow::cli
