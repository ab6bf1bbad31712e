#include <fmt/format.h>

#include <set>

#include "campaign/rank_resources.h"
#include "cli/arguments.h"
#include "cli/task_progress.h"
#include "cluster/solo.h"
#include "diagnose/minimizer.h"
#include "options/job_file.h"
#include "problem/ensemble.h"
#include "problem/stored_rows.h"
#include "store/checkpoints.h"
#include "store/merge.h"
#include "store/segment_writer.h"
#include "support/bytes.h"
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

void print_gains(const Catalog& run) {
  const std::map<std::uint64_t, const FindingEntry*> minimized = run.minimized_by_parent();
  fmt::print("The store has {}.\n", count_of(std::ssize(minimized), "minimized finding"));
  struct Gain {
    const char* name;
    double before = 0, after = 0;
  };
  std::array<Gain, 3> gains = {{{"linf"}, {"l2"}, {"changed"}}};
  double count = 0;
  for (const FindingEntry* entry : run.of_kind(kViolation)) {
    if (!minimized.contains(entry->id)) continue;
    const Finding parent = run.load(*entry);
    if (parent.details.empty()) continue;  // from the first format version
    const Finding smaller = run.load(*minimized.at(entry->id));
    for (Gain& gain : gains) {
      gain.before += detail(parent, gain.name).at(0);
      gain.after += detail(smaller, gain.name).at(0);
    }
    ++count;
  }
  for (const auto& [name, before, after] : gains) {
    if (count > 0) fmt::print("  mean {}: from {:.4g} to {:.4g}\n", name, before / count, after / count);
  }
}

/// A finding that does not shrink leaves no trace in the store, so a stop saves the ids of all that were
/// tried.
constexpr const char* kTried = "minimize/tried";

void save_tried(const std::set<std::uint64_t>& tried, std::int64_t attempt, SegmentWriter& writer) {
  const std::vector<std::uint64_t> ids(tried.begin(), tried.end());
  const auto bytes = std::as_bytes(std::span(ids));
  const Tensor list{"ids", ElementType::kUint64, {std::ssize(ids)}, {bytes.begin(), bytes.end()}};
  writer.checkpoint({{}, {}, {{kTried, {attempt, {list}}}}});
}

std::set<std::uint64_t> tried_earlier(const RunFolder& folder) {
  const SavedSnapshots saved = open_snapshots(folder.checkpoint());
  const std::vector<Tensor> lists = saved.contains(kTried) ? saved.at(kTried)() : std::vector<Tensor>();
  std::vector<std::uint64_t> ids(bytes_in(lists) / sizeof(std::uint64_t));
  if (!ids.empty()) ByteReader(lists[0].bytes).read(std::span(ids));
  return {ids.begin(), ids.end()};
}

/// Publishes each result as it comes. Returns how many findings a stop has left out.
std::int64_t minimize_run(const RunFolder& folder, const Options& options) {
  TaskProgress progress(options);
  const Catalog run = merge_run(folder).catalog;
  StoredRows rows(run, folder.path(), rules_in(run.run().options, folder.job()));
  SoloCluster alone;
  const RankResources resources(alone, options);
  RunMinimizer minimizer(rows, options.engine, resources.hardware());
  SegmentWriter writer(folder, run.run().attempt, 0);
  FindingEntries findings = rows.by_model(run.deepest(kViolation));
  std::set<std::uint64_t> tried = tried_earlier(folder);
  for (const auto& [parent, smaller] : run.minimized_by_parent()) tried.insert(parent);
  std::erase_if(findings, [&](const FindingEntry* finding) { return tried.contains(finding->id); });
  std::set<std::uint64_t> ids;
  for (const FindingEntry& entry : run.findings) ids.insert(entry.id);
  for (std::int64_t done = 0; done < std::ssize(findings); ++done) {
    make_folders(folder.segments());
    if (!progress.go_on(fmt::format("{} of {} minimized", done, count_of(std::ssize(findings), "finding")))) {
      save_tried(tried, run.run().attempt, writer);
      return std::ssize(findings) - done;
    }
    tried.insert(findings[done]->id);
    const std::optional<Finding> smaller = minimizer.shrink(run.load_intact(*findings[done]));
    if (smaller && !ids.contains(smaller->id)) writer.publish({{}, {*smaller}});
  }
  return 0;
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
      TaskProgress::flags({})};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  Options options;
  arguments->apply_to(options);
  const RunFolder folder = run_folder(arguments->operands[0]);
  const Descriptor lock = folder.lock();
  const StopSignals signals;  // a second one must not cut the merge short
  const std::int64_t left = minimize_run(folder, options);
  print_gains(merge_run(folder).catalog);
  if (left == 0) return kExitFinished;
  fmt::print("Stopped early, with {} left. The same command carries on.\n", count_of(left, "finding"));
  return StopSignals::received() ? kExitResumable : kExitFinished;
}

}  // namespace harrow::cli
