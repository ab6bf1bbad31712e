#include "workflow/diff_run.h"

#include <algorithm>

#include "campaign/campaign.h"
#include "campaign/rank_resources.h"
#include "campaign/stop_signals.h"
#include "cluster/launch.h"
#include "diff/diff_worker.h"
#include "diff/plan.h"
#include "diff/triage/record.h"
#include "engine/gpu.h"
#include "options/job_file.h"
#include "support/console.h"
#include "support/input_locator.h"
#include "support/text.h"

namespace harrow {
namespace {

/// A rank is silent while it shrinks a hang, which takes this many timeouts at most.
constexpr double kTimeoutsPerCase = 12;

}  // namespace

FinishedRun compare_backends(const std::string& subject, Cluster& cluster, const DiffOptions& given,
                             const Stopwatch& clock) {
  const StopSignals signals;
  Plan plan;
  cluster.together([&] {
    validate(given);
    plan = resolve(given);
  });
  plan.stop.keep_going = true;  // no number of faults ends a row
  cluster.set_timeout(given.rank_timeout);
  const RankResources resources(cluster, plan.resources);
  const int gpu = resources.hardware().gpu;
  DiffPlan comparison;
  std::vector<Instance> rows;
  std::vector<diff::BackendChoice> backends;
  cluster.together([&] {
    comparison = diff::settled(given.diff_plan(), subject, gpu);
    rows = diff::rows_for(comparison, subject);
    backends = diff::backends_for(comparison, subject, gpu);  // before a folder is made
  });
  // It is also silent while its compilers compile a model for the search of a box.
  const auto compilers =
      static_cast<double>(std::ranges::count(backends, true, &diff::BackendChoice::is_compiler));
  cluster.set_timeout(given.rank_timeout + kTimeoutsPerCase * given.case_timeout +
                      compilers * given.compile_timeout);
  DiffOptions options = given;
  static_cast<DiffRule&>(options) = comparison;
  Attempt attempt = begin_attempt(cluster, plan, rows, [&](std::uint64_t seed) {
    return resolved_job(options, seed, diff_table(options));
  });
  if (cluster.is_root() && !options.quiet) {
    console::line(fmt::format(
        "Comparing {}{} on {}, seed {}, into {}", options.backends,
        options.adapters.empty() ? "" : " and " + count_of(std::ssize(options.adapters), "adapter"),
        count_of(cluster.size(), "rank"), attempt.seed, attempt.folder.path().string()));
  }
  const Budget budget(plan.budget, attempt, cluster, clock, allocation_seconds_left());
  const std::unique_ptr<Worker> worker = diff::make_diff_worker(
      std::move(rows), comparison, backends, {attempt.seed, attempt.number, cluster.rank()});
  return {attempt.folder.path(), run_campaign(resources, *worker, attempt, budget, plan)};
}

std::pair<std::vector<std::string>, std::int64_t> replay_faults(const Catalog& run,
                                                                const std::filesystem::path& folder) {
  DiffOptions options;
  parse_job_file(run.run().options, folder, options, diff_table(options));
  std::map<std::pair<std::string, std::string>, std::unique_ptr<diff::BackendSet>> backend_sets;
  std::vector<std::string> gone;
  std::int64_t count = 0;
  InputLocator locator({folder});
  for (const FindingEntry* entry : run.failures()) {
    ++count;
    const Finding finding = run.load_intact(*entry);
    const diff::Note note = diff::note_of(finding);
    std::unique_ptr<diff::BackendSet>& backends = backend_sets[{note.backend, note.adapter}];
    if (!backends) {
      const GpuList gpus = note.backend == "torch-cuda" ? find_gpus() : GpuList();
      if (note.backend == "torch-cuda" && gpus.usable.empty())
        throw MachineError("replaying torch-cuda: no GPU: " + gpus.why_none());
      diff::BackendChoice choice = diff::backend_of(note, gpus.usable.empty() ? -1 : gpus.usable[0].number);
      if (!choice.adapter.empty()) choice.adapter = std::filesystem::absolute(locator.find(choice.adapter));
      backends = std::make_unique<diff::BackendSet>(options.diff_plan(),
                                                    std::vector{diff::probed(std::move(choice))});
      backends->enable_fallback();
    }
    const diff::Verdict verdict =
        backends->judge_alone(0, diff::net_of(finding), diff::mode_of(note), note.settings);
    if (verdict.faults.empty() || verdict.faults[0].kind != finding.kind)
      gone.push_back(fmt::format("finding {}: {} in {} no longer shows {}", finding.id, note.operators,
                                 note.backend, finding.kind));
  }
  return {gone, count};
}

}  // namespace harrow
