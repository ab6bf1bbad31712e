#include "workflow/minimize_run.h"

#include <fmt/format.h>

#include <set>

#include "campaign/campaign.h"
#include "campaign/merging.h"
#include "fuzz/fuzz_worker.h"
#include "options/job_file.h"
#include "options/resolve.h"
#include "problem/stored_rows.h"
#include "store/checkpoints.h"
#include "store/merge.h"
#include "store/stock.h"
#include "support/bytes.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

/// The ids of the findings that have had one norm and budget. One that does not shrink leaves no trace among
/// the findings, so each rank saves them.
class Tried {
 public:
  Tried(const RunFolder& folder, std::string prefix) : prefix_(std::move(prefix)) {
    for (const auto& [key, read] : open_snapshots(folder.checkpoint())) {
      for (const Tensor& list : key.starts_with(prefix_) ? read() : std::vector<Tensor>()) {
        std::vector<std::uint64_t> ids(list.bytes.size() / sizeof(std::uint64_t));
        ByteReader(list.bytes).read(std::span(ids));
        ids_.insert(ids.begin(), ids.end());
      }
    }
  }

  [[nodiscard]] FindingEntries others_among(FindingEntries findings) const {
    std::erase_if(findings, [&](const FindingEntry* finding) { return ids_.contains(finding->id); });
    return findings;
  }

  void add(std::uint64_t id) { ids_.insert(id); }

  [[nodiscard]] Snapshots save(int rank) const {
    const std::vector<std::uint64_t> ids(ids_.begin(), ids_.end());
    const auto bytes = std::as_bytes(std::span(ids));
    const Tensor list{"ids", ElementType::kUint64, {std::ssize(ids)}, {bytes.begin(), bytes.end()}};
    return {{prefix_ + std::to_string(rank), {.tensors = {list}}}};
  }

 private:
  std::string prefix_;
  std::set<std::uint64_t> ids_;
};

/// What every rank needs to know of the folder before it adds to the last attempt.
struct Takeover {
  std::int64_t attempt = 0;
  /// The ids of the damaged findings, rising.
  std::vector<std::uint64_t> damaged;
  bool needs_merge = false;
  Bequest bequest;

  void carry(Message& message) { message.carry(attempt, damaged, needs_merge); }
};

Takeover take_over(Cluster& cluster, const RunFolder& folder) {
  RankCrew crew(cluster);
  Stock stock(folder, crew);
  Takeover takeover;
  if (cluster.is_root()) {
    takeover.attempt = stock.catalog().run().attempt;
    for (const FindingEntry* entry : stock.catalog().of_kind(kDamaged)) takeover.damaged.push_back(entry->id);
    std::ranges::sort(takeover.damaged);
    takeover.needs_merge = stock.has_segments() || !takeover.damaged.empty();
  }
  takeover = value_in<Takeover>(cluster.broadcast(message_with(takeover)));
  takeover.bequest = stock.hand_over(takeover.attempt);
  return takeover;
}

std::string norm_for(const Catalog& run, const RunFolder& folder, const std::string& asked) {
  if (is_differential(run)) reject(folder.path().string(), "`harrow diff` has shrunk its findings already");
  std::string searched = run.run().norm.empty() ? "linf" : run.run().norm;
  if (asked.empty()) return searched;
  if (searched != "linf" && searched != asked) {
    reject("--norm",
           "the run's findings must stay in their {0} balls, so it can be minimized only in {0}; search "
           "again with --norm {1} or linf",
           searched, asked);
  }
  return asked;
}

/// The run's own `rules` for what a finding is, and another stop rule.
Plan shrinking_plan(Plan rules, const Catalog& run, const Options& options, const std::string& norm) {
  rules.region.radii = run.run().epsilons;
  rules.stop = {.keep_going = true, .shrinking = {{norm_named(norm), options.spec_evaluations}}};
  rules.budget = {.counts_work = true};
  rules.strategy = {.techniques = {.exchange = false}, .criterion = CriterionChoice::named("none")};
  rules.resources = resolve(options).resources;
  rules.output = {.quiet = true};
  return rules;
}

/// The run's last attempt, with a row for each of `parents`.
Attempt attempt_on(const Catalog& run, const RunFolder& folder, const FindingEntries& parents,
                   const std::string& norm) {
  Attempt attempt;
  attempt.folder = folder;
  attempt.number = run.run().attempt;
  for (const FindingEntry& entry : run.findings)  // so that new findings follow those of another norm
    attempt.earlier_seconds = std::max(attempt.earlier_seconds, entry.seconds);
  for (const FindingEntry* parent : parents) attempt.inheritance.epsilons.push_back(parent->epsilon);
  attempt.inheritance.earlier_findings = [&run, &parents, smallest = run.minimized_by_parent(norm)](int row) {
    std::vector<Finding> findings = {run.load_intact(*parents[row])};
    if (const auto smaller = smallest.find(parents[row]->id); smaller != smallest.end())
      findings.push_back(run.load_intact(*smaller->second));
    return findings;
  };
  return attempt;
}

}  // namespace

Minimizing minimize_run(Cluster& cluster, const RunFolder& folder, const std::string& norm,
                        const Options& options, const std::function<bool(const std::string&)>& go_on) {
  Descriptor lock;
  cluster.together([&] {
    if (cluster.is_root()) lock = folder.lock();
  });
  const Takeover takeover = take_over(cluster, folder);
  Catalog run;
  Minimizing outcome;
  Plan plan;
  std::shared_ptr<StoredRows> rows;
  std::string prefix;
  std::optional<Tried> tried;
  FindingEntries parents;
  std::vector<Instance> instances;
  cluster.together([&] {
    run = read_run(folder.path());
    for (FindingEntry& entry : run.findings) {
      if (std::ranges::binary_search(takeover.damaged, entry.id)) entry.kind = kDamaged;
    }
    outcome.norm = norm_for(run, folder, norm);
    rows = std::make_shared<StoredRows>(run, folder.path(), plan_in(run.run().options, folder.job()));
    rows->refuse_texts("harrow minimize");
    plan = shrinking_plan(rows->rules(), run, options, outcome.norm);
    prefix = fmt::format("minimize/{}/{}/", outcome.norm, options.spec_evaluations.value_or(0));
    parents = tried.emplace(folder, prefix).others_among(rows->by_model(run.deepest(kViolation)));
    for (const FindingEntry* parent : parents) instances.push_back(rows->instance(parent->row));
  });
  const RankResources resources(cluster, plan.resources);
  if (parents.empty()) {
    if (takeover.needs_merge) merge_on_all_ranks(cluster, folder, /*ends_attempt=*/false);
    return outcome;
  }

  Attempt attempt = attempt_on(run, folder, parents, outcome.norm);
  attempt.bequest = takeover.bequest;
  const std::unique_ptr<Worker> worker =
      make_fuzz_worker(std::move(instances), plan, resources.hardware(), {1, 1, cluster.rank()}, {},
                       make_stepper, {rows, &rows->cache()});
  const auto progress = [&](size_t closed) {
    return go_on(fmt::format("{} of {} minimized", closed, count_of(std::ssize(parents), "finding")));
  };
  const auto save = [&] {
    for (const Tally& tally : worker->tallies()) {
      if (tally.exhausted) tried->add(parents[tally.row - 1]->id);
    }
    return tried->save(cluster.rank());
  };
  const Sequel sequel{progress, save};
  run_campaign(resources, *worker, attempt, Budget(plan.budget, attempt, cluster, Stopwatch(), {}), plan,
               &sequel);
  cluster.together([&] {
    outcome.left = std::ssize(Tried(folder, prefix).others_among(parents));
    if (const auto errors = std::ranges::count(worker->tallies(), true, &Tally::error); errors > 0)
      reject(folder.path().string(), "{} could not be minimized", count_of(errors, "finding"));
  });
  return outcome;
}

}  // namespace harrow
