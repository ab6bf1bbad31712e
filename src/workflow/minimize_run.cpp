#include "workflow/minimize_run.h"

#include <fmt/format.h>

#include <set>

#include "campaign/rank_resources.h"
#include "diagnose/minimizer.h"
#include "options/job_file.h"
#include "problem/stored_rows.h"
#include "store/checkpoints.h"
#include "store/merge.h"
#include "store/segment_writer.h"
#include "support/bytes.h"
#include "support/error.h"
#include "support/output_file.h"
#include "support/stopwatch.h"
#include "support/text.h"

namespace harrow {
namespace {

constexpr std::int64_t kUsualEvaluations = 1000;

/// A finding that does not shrink leaves no trace among the findings, so each rank saves the ids of all that
/// have been tried, under a key that begins so.
std::set<std::uint64_t> tried_earlier(const RunFolder& folder, const std::string& prefix) {
  std::set<std::uint64_t> tried;
  for (const auto& [key, read] : open_snapshots(folder.checkpoint())) {
    for (const Tensor& list : key.starts_with(prefix) ? read() : std::vector<Tensor>()) {
      std::vector<std::uint64_t> ids(list.bytes.size() / sizeof(std::uint64_t));
      ByteReader(list.bytes).read(std::span(ids));
      tried.insert(ids.begin(), ids.end());
    }
  }
  return tried;
}

/// One rank's part. It holds the engine of one model at a time, and publishes each batch's results.
class RankMinimizer {
 public:
  RankMinimizer(const Catalog& run, const RunFolder& folder, const RankResources& resources, Options options)
      : run_(run),
        resources_(resources),
        options_(std::move(options)),
        evaluations_(options_.spec_evaluations.value_or(kUsualEvaluations)),
        rows_(run, folder.path(), rules_in(run.run().options, folder.job())),
        rules_(rows_.rules()),
        writer_(folder, run.run().attempt, resources.cluster().rank()),
        prefix_(fmt::format("minimize/{}/{}/", options_.norm, evaluations_)),
        tried_(tried_earlier(folder, prefix_)),
        smallest_(run.minimized_by_parent(options_.norm)) {
    rules_.smaller_epsilons = run.run().epsilons;
    rules_.engine = options_.engine;
    for (const FindingEntry& entry : run.findings) {
      ids_.insert(entry.id);
      latest_ = std::max(latest_, entry.seconds);
    }
  }

  /// Returns how many findings a stop has left out.
  std::int64_t run(const std::function<bool(const std::string&)>& go_on) {
    FindingEntries all = rows_.by_model(run_.deepest(kViolation));
    std::erase_if(all, [&](const FindingEntry* finding) { return tried_.contains(finding->id); });
    Cluster& cluster = resources_.cluster();
    const size_t first = all.size() * cluster.rank() / cluster.size();
    const std::span own =
        std::span(all).subspan(first, all.size() * (cluster.rank() + 1) / cluster.size() - first);
    size_t done = 0;
    bool going = true;
    const auto ask = [&] {
      cluster.keep_alive();
      return going = going &&
                     go_on(fmt::format("{} of {} minimized", done, count_of(std::ssize(own), "finding")));
    };
    while (done < own.size() && ask()) {
      const std::vector<Minimizer::Task> tasks = load_batch(own.subspan(done));
      publish(minimizer_->run(tasks, ask));
      if (!going) break;
      for (const Minimizer::Task& task : tasks) tried_.insert(task.finding.id);
      done += tasks.size();
    }
    save_tried();
    return static_cast<std::int64_t>(own.size() - done);
  }

 private:
  /// The first few of `findings` that one engine serves.
  std::vector<Minimizer::Task> load_batch(std::span<const FindingEntry* const> findings) {
    std::vector<Minimizer::Task> tasks;
    for (const FindingEntry* entry : findings) {
      const auto [domain, oracle] = rows_.open(entry->row, entry->epsilon);
      // The engine may leave out a Softmax, and has a grid, for specs of one kind alone.
      const std::tuple use(oracle, domain->plan().only_orders(),
                           rules_.grid != "none" && runs_past_one(domain->plan()));
      if (!tasks.empty() && (use != use_ || tasks.size() == minimizer_->batch())) break;
      if (std::exchange(use_, use) != use) {
        minimizer_.reset();
        ensemble_ = std::make_unique<Ensemble>(rows_.cache(), rows_.instance(entry->row).models(),
                                               std::vector{&domain->plan()}, rules_, resources_.hardware());
        ensemble_->verify();
        ensemble_->wrap(*domain);
        minimizer_ = std::make_unique<Minimizer>(*ensemble_, rules_, norm_named(options_.norm), evaluations_,
                                                 resources_.threads());
      }
      tasks.push_back({run_.load_intact(*entry), domain});
      if (smallest_.contains(entry->id))
        tasks.back().head_start = flatten(run_.load_intact(*smallest_.at(entry->id)).inputs);
    }
    return tasks;
  }

  void publish(std::vector<std::optional<Finding>> results) {
    Contents contents;
    for (std::optional<Finding>& smaller : results) {
      if (!smaller || !ids_.insert(smaller->id).second) continue;
      smaller->seconds = latest_ + clock_.seconds();  // so that it follows those of another norm
      contents.findings.push_back(std::move(*smaller));
    }
    if (!contents.findings.empty()) writer_.publish(contents);
  }

  void save_tried() {
    const std::vector<std::uint64_t> ids(tried_.begin(), tried_.end());
    const auto bytes = std::as_bytes(std::span(ids));
    const Tensor list{"ids", ElementType::kUint64, {std::ssize(ids)}, {bytes.begin(), bytes.end()}};
    writer_.checkpoint(
        {{}, {}, {{prefix_ + std::to_string(resources_.cluster().rank()), {run_.run().attempt, {list}}}}});
  }

  const Catalog& run_;
  const RankResources& resources_;
  Options options_;
  std::int64_t evaluations_;
  StoredRows rows_;
  Options rules_;
  SegmentWriter writer_;
  std::string prefix_;
  std::set<std::uint64_t> tried_, ids_;
  std::map<std::uint64_t, const FindingEntry*> smallest_;
  double latest_ = 0;
  Stopwatch clock_;
  std::tuple<std::shared_ptr<const Oracle>, bool, bool> use_;
  std::unique_ptr<Ensemble> ensemble_;
  std::unique_ptr<Minimizer> minimizer_;
};

}  // namespace

Minimizing minimize_run(Cluster& cluster, const RunFolder& folder, const std::string& norm,
                        const Options& options, const std::function<bool(const std::string&)>& go_on) {
  Descriptor lock;
  cluster.together([&] {
    if (!cluster.is_root()) return;
    lock = folder.lock();
    merge_run(folder);
  });
  Catalog run;
  Options own = options;
  cluster.together([&] {
    run = read_run(folder.path());
    if (is_differential(run)) reject(folder.path().string(), "`harrow diff` has shrunk its findings already");
    const std::string searched = run.run().norm.empty() ? "linf" : run.run().norm;
    own.norm = norm.empty() ? searched : norm;
    if (searched != "linf" && searched != own.norm) {
      reject("--norm",
             "the run's findings must stay in their {0} balls, so it can be minimized only in {0}; search "
             "again with --norm {1} or linf",
             searched, own.norm);
    }
  });
  const RankResources resources(cluster, options);
  std::int64_t left = 0;
  cluster.together([&] {
    make_folders(folder.segments());
    left = RankMinimizer(run, folder, resources, own).run(go_on);
  });
  Minimizing outcome{own.norm};
  for (const std::string& count : cluster.gather(std::to_string(left))) outcome.left += std::stoll(count);
  cluster.together([&] {
    if (cluster.is_root()) merge_run(folder);
  });
  return outcome;
}

}  // namespace harrow
