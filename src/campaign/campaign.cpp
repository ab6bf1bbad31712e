#include "campaign/campaign.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <thread>
#include <utility>

#include "campaign/coverage_history.h"
#include "campaign/exchange.h"
#include "campaign/loading_display.h"
#include "campaign/publisher.h"
#include "campaign/quota.h"
#include "campaign/settling_forecast.h"
#include "campaign/status.h"
#include "campaign/stop_signals.h"
#include "cluster/shards.h"
#include "store/merge.h"
#include "support/bytes.h"
#include "support/console.h"
#include "support/machine.h"

namespace harrow {
namespace {

/// The length of an epoch: in time, or in work (about as long on one core) when the budget counts work.
constexpr double kEpochSeconds = 0.1;
constexpr double kEpochWork = 1e10;
/// The share of the time that goes to searching while files remain to be read.
constexpr double kSearchWhileLoading = 0.2;
constexpr std::chrono::microseconds kIdleNap{500};

/// Room for a rank's entries in one epoch. More than that wait for the next.
size_t entries_per_epoch(size_t rows, const Options& options, int ranks) {
  constexpr double kOfAllRanks = 1 << 15;
  const double wanted = 2 * static_cast<double>(rows) * static_cast<double>(options.per_spec);
  return static_cast<size_t>(std::clamp(wanted, 16.0, std::max(kOfAllRanks / ranks, 1024.0)));
}

class Campaign {
 public:
  Campaign(const RankResources& resources, Worker& worker, Attempt& attempt, const Budget& budget,
           const Options& options)
      : resources_(resources),
        cluster_(resources.cluster()),
        worker_(worker),
        attempt_(attempt),
        budget_(budget),
        options_(options),
        workload_(worker.workload()),
        ledger_(inherit_ledger()),
        shards_(workload_.group_of_row, ledger_.open(), workload_.guessed_costs, cluster_.size()),
        publisher_(SegmentWriter(attempt.folder, attempt.number, cluster_.rank())),
        next_checkpoint_(budget.seconds() + options.checkpoint_interval) {
    if (cluster_.size() > 1 && options.per_spec > 1)
      quota_.emplace(options.per_spec, attempt.earlier_findings);
    if (budget.waits_to_settle()) forecast_.emplace(ledger_.open().size(), options, attempt);
    keep_time_to_merge({});
  }

  Totals run() {
    guarded([&] {
      const LoadingDisplay display(cluster_.is_root() && !options_.quiet, budget_.seconds());
      worker_.restore(std::move(attempt_.inheritance));
      take_share();
      take_published(/*all=*/true);  // so that the first status has what was found while loading
    });
    Exchange exchange(cluster_, resources_.bulk(), worker_, workload_.guessed_costs.size(),
                      entries_per_epoch(ledger_.open().size(), options_, cluster_.size()));
    if (!budget_.counts_work()) exchange.share_coverage_on_device();
    try {
      const char* state = search(exchange);
      return conclude(exchange, state);
    } catch (const RankLost&) {
      resources_.bulk().abandon();  // first, or saving and freeing could wait for the device for ever
      guarded([&] { save(exchange, "failed"); });
      if (quota_) publish_for_good(quota_->release());
      throw;
    }
  }

 private:
  Ledger inherit_ledger() {
    Ledger ledger(workload_.group_of_row.size(), options_.per_spec,
                  options_.keep_going || workload_.closes_rows);
    for (const Entry& entry : attempt_.earlier_findings) {
      ledger.enter(entry);
      worker_.note_stored(static_cast<int>(entry.row), entry.id, entry.target, entry.epsilon);
    }
    return ledger;
  }

  /// Runs epochs until all ranks, seeing the same progress, decide to end. Returns the run's state.
  const char* search(Exchange& exchange) {
    std::vector<double> costs = exchange.costs();
    for (double& cost : costs) cost = std::max(cost, 1.0);
    std::optional<StatusDisplay> display;
    if (cluster_.is_root())
      display.emplace(attempt_.folder.status(), options_.quiet, status_of({}, exchange));
    while (true) {
      exchange.start(progress(), news_);
      search_for_an_epoch(exchange);
      const Epoch epoch = exchange.apply();
      const size_t open_before = ledger_.open_count();
      enter(epoch.entries);
      keep_time_to_merge(epoch);
      if (forecast_) forecast_settling(epoch);
      if (std::ranges::any_of(epoch.ranks, &Progress::failed)) return "failed";
      if (ledger_.open_count() == 0 || std::ranges::all_of(epoch.ranks, &Progress::spent)) return "finished";
      if (std::ranges::any_of(epoch.ranks, &Progress::stop)) return "stopped";

      const bool changed = ledger_.open_count() != open_before || exchange.epochs() == 1;
      if (changed && shards_.rebalance(ledger_.open(), costs)) guarded([&] { take_share(); });
      guarded([&] {
        if (display) display->update(status_of(epoch, exchange));
        if (history_.is_due(budget_.seconds())) note_coverage();
        if (budget_.seconds() >= next_checkpoint_) checkpoint(exchange, "running");
      });
    }
  }

  void enter(std::span<const Entry> entries) {
    if (quota_) guarded([&] { publish(quota_->grant(entries)); });
    for (const Entry& entry : entries) {
      if (entry.stage != Entry::Stage::kPublished) continue;
      ledger_.enter(entry);
      if (forecast_) forecast_->enter(entry);
      if (entry.id != Entry::kClosed)
        worker_.note_stored(static_cast<int>(entry.row), entry.id, entry.target, entry.epsilon);
    }
  }

  void keep_time_to_merge(const Epoch& epoch) {
    std::int64_t bytes = attempt_.earlier_bytes;
    for (const Progress& rank : epoch.ranks) bytes += rank.stored_bytes;
    budget_.keep_time_to_merge(std::ssize(ledger_.open()), bytes);
  }

  void forecast_settling(const Epoch& epoch) {
    budget_.set_seconds_to_settle(forecast_.value().seconds_left(epoch, budget_.seconds()));
    if (!budget_.is_in_overtime() || !cluster_.is_root() || options_.quiet ||
        std::exchange(is_in_overtime_, true))
      return;
    console::line(
        fmt::format("The search has not settled, and goes on for about {:.0f} s more; --time sets a limit",
                    budget_.seconds_left()));
  }

  /// Searches until the epoch is over and its exchange has arrived. Under a budget of time it never waits.
  void search_for_an_epoch(Exchange& exchange) {
    const Stopwatch epoch;
    double work = 0;
    while (true) {
      const double done = advance();
      work += done;
      const bool arrived = exchange.arrived();
      if (workload_.differential) cluster_.keep_alive();  // ten cases can take a compiler minutes
      if (budget_.counts_work() && (done == 0 || work >= kEpochWork)) break;
      if (!budget_.counts_work() && arrived && (done == 0 || epoch.seconds() >= kEpochSeconds)) break;
      if (done == 0) std::this_thread::sleep_for(kIdleNap);
    }
    // Only what is on disk is announced, and under a budget of work that must not depend on the disk's speed.
    take_published(work == 0 || budget_.counts_work());
    exchange.wait();
  }

  void take_published(bool all) {
    if (all) guarded([&] { publisher_.flush(); });
    guarded([&] {
      for (const Entry& entry : publisher_.take_published()) {
        news_.push_back(entry);
        --unpublished_;
      }
    });
  }

  template <typename Step>
  std::invoke_result_t<Step> charged(const Step& step) {
    const Stopwatch clock;
    const auto result = step();
    if (options_.list_timeouts) worker_.charge(clock.seconds());
    return result;
  }

  double advance() {
    double work = 0;
    if (!may_search()) return work;
    guarded([&] {
      work = charged([&] { return worker_.advance(); });
      collect();
    });
    return work;
  }

  /// Searches what has been loaded while loading the rest, unless no decision may depend on the clock.
  void take_share() {
    worker_.assign({shards_.rows_of(cluster_.rank()), shards_.other_searchers(cluster_.rank())});
    const Stopwatch clock;
    double searched = 0;
    while (may_search() && charged([&] { return worker_.load_more(); })) {
      cluster_.keep_alive();
      collect();
      for (bool busy = !budget_.counts_work(); busy && searched < kSearchWhileLoading * clock.seconds();) {
        const Stopwatch step;
        busy = advance() > 0;
        searched += step.seconds();
      }
    }
    collect();
  }

  void collect() {
    WorkerOutput output = worker_.take_output();
    for (const Notice& notice : output.notices) {
      if (said_.insert(notice).second) console::say(notice);
    }
    for (const int row : output.closed_rows) news_.push_back({row, Entry::kClosed});
    for (Finding& finding : output.findings) {
      finding.seconds = budget_.seconds();
      finding.rank = cluster_.rank();
      finding.work = attempt_.earlier_evaluations + cluster_.size() * worker_.counters().evaluations;
    }
    if (quota_) quota_->claim(output.findings, news_);
    publish(std::move(output.findings), std::move(output.hashes));
  }

  void publish(std::vector<Finding> findings, Hashes hashes = {}) {
    if (findings.empty() && hashes.empty()) return;
    std::vector<Entry> entries;
    for (const Finding& finding : findings) {
      stored_bytes_ += static_cast<std::int64_t>(bytes_in(finding));
      if (is_failure(finding.kind, workload_.differential))
        entries.push_back({finding.row - 1, finding.id, finding.target, finding.epsilon,
                           Entry::Stage::kPublished, finding.work});
    }
    unpublished_ += std::ssize(entries);
    publisher_.publish(std::move(findings), std::move(hashes), entries);
  }

  [[nodiscard]] Progress progress() const {
    const Counters counters = worker_.counters();
    return {counters,     worker_.seeds(),  forecast_ ? worker_.backlog() : Backlog{},
            unpublished_, stored_bytes_,    budget_.spent(counters.evaluations),
            must_stop(),  !failure_.empty()};
  }

  [[nodiscard]] bool must_stop() const { return StopSignals::received() || budget_.must_yield(); }

  [[nodiscard]] bool may_search() const {
    return failure_.empty() && !must_stop() && !budget_.spent(worker_.counters().evaluations);
  }

  [[nodiscard]] Status status_of(const Epoch& epoch, const Exchange& exchange) const {
    Status status{.seconds = budget_.seconds(),
                  .seconds_left = budget_.seconds_left(),
                  .ranks = cluster_.size(),
                  .specs = std::ssize(ledger_.open()),
                  .sat = static_cast<std::int64_t>(ledger_.broken_count()),
                  .open = static_cast<std::int64_t>(ledger_.open_count()),
                  .evaluations = attempt_.earlier_evaluations,
                  .covered = exchange.covered(),
                  .cells = exchange.cells(),
                  .findings = static_cast<std::int64_t>(ledger_.finding_count()),
                  .differential = workload_.differential,
                  .settling = budget_.is_in_overtime()};
    for (const Progress& rank : epoch.ranks) {
      status.evaluations += rank.counters.evaluations;
      status.seeds += rank.seeds;
      status.seeds_imported += rank.counters.seeds_imported;
    }
    return status;
  }

  void note_coverage() {
    history_.note(worker_.coverage_counts(), budget_.seconds(), worker_.counters().evaluations);
  }

  void checkpoint(const Exchange& exchange, const char* state) {
    note_coverage();
    next_checkpoint_ = budget_.seconds() + options_.checkpoint_interval;
    Contents contents;
    contents.snapshots = worker_.save();
    for (auto& [key, snapshot] : contents.snapshots) snapshot.attempt = attempt_.number;
    contents.add(Report{.attempt = attempt_.number,
                        .rank = cluster_.rank(),
                        .sequence = ++checkpoints_,
                        .state = state,
                        .host = host_name(),
                        .device = resources_.device(),
                        .threads = resources_.threads(),
                        .seconds = budget_.seconds(),
                        .seeds_imported = worker_.counters().seeds_imported,
                        .epochs = exchange.epochs(),
                        .exchange_bytes = exchange.epochs() * exchange.bytes_per_epoch(),
                        .exchange_seconds = exchange.seconds(),
                        .covered = exchange.covered(),
                        .cells = exchange.cells(),
                        .tallies = worker_.tallies(),
                        .coverage = history_.records(),
                        .yields = worker_.yields(),
                        .counts = worker_.counts()});
    publisher_.checkpoint(std::move(contents));
  }

  /// Findings first: a failure of one step must not keep the others from saving.
  void save(const Exchange& exchange, const char* state) {
    guarded([&] { worker_.settle(); });
    guarded([&] { collect(); });
    guarded([&] { publisher_.flush(); });
    guarded([&] {
      checkpoint(exchange, failure_.empty() ? state : "failed");
      publisher_.flush();
    });
  }

  void publish_for_good(std::vector<Finding> findings) {
    guarded([&] {
      publish(std::move(findings));
      publisher_.flush();
    });
  }

  /// Collective. What the ranks had not yet told each other.
  std::vector<Entry> last_news() {
    const std::vector<Entry> own(news_.begin(), news_.end());
    std::vector<Entry> all;
    for (const std::string& text : cluster_.gather(bytes_of(std::span(own))))
      std::ranges::copy(values_in<Entry>(text), std::back_inserter(all));
    return all;
  }

  Totals conclude(const Exchange& exchange, const char* state) {
    save(exchange, state);
    if (quota_) publish_for_good(quota_->grant(last_news()));
    const std::vector<std::string> failures = cluster_.gather(failure_);  // also: all ranks have saved
    const auto failed =
        std::ranges::find_if(failures, [](const std::string& failure) { return !failure.empty(); });
    std::string summary;
    try {
      cluster_.together([&] {
        if (!cluster_.is_root()) return;
        summary = summary_json(merge_run(attempt_.folder).totals);
        std::filesystem::remove(attempt_.folder.status());
      });
    } catch (const RankLost&) {
      throw;
    } catch (const MachineError& error) {
      if (failed == failures.end()) fail(error.what());
    }
    if (failed != failures.end()) fail(*failed);
    return parse_summary_json(cluster_.broadcast(summary));
  }

  [[noreturn]] static void fail(const std::string& cause) {
    throw MachineError(cause + "\nWhat was saved before this is intact. Carry on with --resume.");
  }

  /// A rank that fails keeps taking part in the collectives, so that all ranks end in order.
  template <typename Step>
  void guarded(const Step& step) {
    try {
      step();
    } catch (const RankLost&) {
      throw;
    } catch (const std::bad_alloc&) {
      note_failure("out of memory; lower --batch, --model-memory or --spec-memory");
    } catch (const std::exception& error) {
      note_failure(error.what());
    }
  }

  void note_failure(const std::string& cause) {
    if (!failure_.empty()) return;
    failure_ = cluster_.size() == 1 ? cause : cause + " (" + rank_name(cluster_.rank(), host_name()) + ")";
  }

  const RankResources& resources_;
  Cluster& cluster_;
  Worker& worker_;
  Attempt& attempt_;
  Budget budget_;
  const Options& options_;
  Workload workload_;
  Ledger ledger_;
  Shards shards_;
  Publisher publisher_;
  std::optional<Quota> quota_;                // where ranks could exceed it
  std::optional<SettlingForecast> forecast_;  // where the run waits for that
  bool is_in_overtime_ = false;
  std::int64_t unpublished_ = 0, stored_bytes_ = 0;
  CoverageHistory history_;
  std::deque<Entry> news_;  // not yet told to the other ranks
  std::set<Notice> said_;
  std::string failure_;
  double next_checkpoint_;
  std::int64_t checkpoints_ = 0;
};

}  // namespace

Totals run_campaign(const RankResources& resources, Worker& worker, Attempt& attempt, const Budget& budget,
                    const Options& options) {
  return Campaign(resources, worker, attempt, budget, options).run();
}

}  // namespace harrow
