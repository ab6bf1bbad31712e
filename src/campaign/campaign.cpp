#include "campaign/campaign.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "campaign/exchange.h"
#include "campaign/journal.h"
#include "campaign/loading_display.h"
#include "campaign/merging.h"
#include "campaign/rank_failure.h"
#include "campaign/settling_forecast.h"
#include "campaign/status.h"
#include "campaign/stop_signals.h"
#include "cluster/shards.h"
#include "store/merge.h"
#include "support/console.h"

namespace harrow {
namespace {

/// The length of an epoch: in time, or in work (about as long on one core) when the budget counts work.
constexpr double kEpochSeconds = 0.1;
constexpr double kEpochWork = 1e10;
/// The share of the time that goes to searching while files remain to be read.
constexpr double kSearchWhileLoading = 0.2;
constexpr std::chrono::microseconds kIdleNap{500};

/// Room for a rank's entries in one epoch. More than that wait for the next.
size_t entries_per_epoch(size_t rows, std::int64_t quota, int ranks) {
  constexpr double kOfAllRanks = 1 << 15;
  const double wanted = 2 * static_cast<double>(rows) * static_cast<double>(quota);
  return static_cast<size_t>(std::clamp(wanted, 16.0, std::max(kOfAllRanks / ranks, 1024.0)));
}

class Campaign {
 public:
  Campaign(const RankResources& resources, Worker& worker, Attempt& attempt, const Budget& budget,
           const Plan& plan, const Sequel* sequel)
      : resources_(resources),
        cluster_(resources.cluster()),
        worker_(worker),
        attempt_(attempt),
        budget_(budget),
        plan_(plan),
        sequel_(sequel),
        workload_(worker.workload()),
        ledger_(inherit_ledger()),
        shards_(workload_.group_of_row, ledger_.open(), workload_.guessed_costs, cluster_.size()),
        journal_(resources, worker, attempt, budget_, plan, sequel) {
    if (budget.waits_to_settle()) forecast_.emplace(ledger_.open().size(), plan.region.radii, attempt);
    keep_time_to_merge({});
  }

  Totals run() {
    failure_.guard([&] {
      const LoadingDisplay display(cluster_.is_root() && !plan_.output.quiet, budget_.seconds());
      worker_.restore(std::move(attempt_.inheritance));
      take_share();
      take_published(/*all=*/true);  // so that the first status has what was found while loading
    });
    Exchange exchange(cluster_, resources_.bulk(), worker_, workload_.guessed_costs.size(),
                      entries_per_epoch(ledger_.open().size(), plan_.stop.quota, cluster_.size()));
    if (!budget_.counts_work()) exchange.share_coverage_on_device();
    try {
      const char* state = search(exchange);
      return conclude(exchange, state);
    } catch (const RankLost&) {
      resources_.bulk().abandon();  // first, or saving and freeing could wait for the device for ever
      failure_.guard([&] { save(exchange, "failed"); });
      failure_.guard([&] {
        journal_.release();
        journal_.flush();
      });
      throw;
    }
  }

 private:
  Ledger inherit_ledger() {
    Ledger ledger(workload_.group_of_row.size(), plan_.stop.quota, !plan_.ends_rows_at_quota());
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
    if (cluster_.is_root() && sequel_ == nullptr)
      display.emplace(attempt_.folder.status(), plan_.output.quiet, status_of({}, exchange));
    while (true) {
      exchange.start(progress(), journal_.news());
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
      if (changed && sequel_ == nullptr && shards_.rebalance(ledger_.open(), costs))
        failure_.guard([&] { take_share(); });
      failure_.guard([&] {
        if (display) display->update(status_of(epoch, exchange));
        journal_.keep_up(exchange);
      });
    }
  }

  void enter(std::span<const Entry> entries) {
    failure_.guard([&] { journal_.grant(entries); });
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
    budget_.keep_time_to_merge(std::ssize(ledger_.open()), static_cast<std::int64_t>(ledger_.finding_count()),
                               bytes);
  }

  void forecast_settling(const Epoch& epoch) {
    budget_.set_seconds_to_settle(forecast_.value().seconds_left(epoch, budget_.seconds()));
    if (!budget_.is_in_overtime() || !cluster_.is_root() || plan_.output.quiet ||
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
    if (all) failure_.guard([&] { journal_.flush(); });
    failure_.guard([&] { journal_.take_published(); });
  }

  template <typename Step>
  std::invoke_result_t<Step> charged(const Step& step) {
    const Stopwatch clock;
    const auto result = step();
    if (plan_.stop.list_timeouts) worker_.charge(clock.seconds());
    return result;
  }

  double advance() {
    double work = 0;
    if (!may_search()) return work;
    failure_.guard([&] {
      work = charged([&] { return worker_.advance(); });
      journal_.collect();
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
      journal_.collect();
      for (bool busy = !budget_.counts_work(); busy && searched < kSearchWhileLoading * clock.seconds();) {
        const Stopwatch step;
        busy = advance() > 0;
        searched += step.seconds();
      }
    }
    journal_.collect();
  }

  [[nodiscard]] Progress progress() {
    const Counters counters = worker_.counters();
    return {counters,
            worker_.seeds(),
            forecast_ ? worker_.backlog() : Backlog{},
            journal_.unpublished(),
            journal_.stored_bytes(),
            budget_.spent(counters.evaluations),
            must_stop(),
            failure_.has_happened()};
  }

  [[nodiscard]] bool must_stop() {
    const size_t closed = std::max(ledger_.open().size() - ledger_.open_count(), journal_.closed_rows());
    is_stopped_ = is_stopped_ || (sequel_ != nullptr && !sequel_->go_on(closed));
    return is_stopped_ || StopSignals::received() || budget_.must_yield();
  }

  [[nodiscard]] bool may_search() {
    return !failure_.has_happened() && !must_stop() && !budget_.spent(worker_.counters().evaluations);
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

  /// Findings first: a failure of one step must not keep the others from saving.
  void save(const Exchange& exchange, const char* state) {
    failure_.guard([&] { worker_.settle(); });
    failure_.guard([&] { journal_.collect(); });
    failure_.guard([&] { journal_.flush(); });
    failure_.guard([&] {
      journal_.checkpoint(exchange, failure_.has_happened() ? "failed" : state);
      journal_.flush();
    });
  }

  Totals conclude(const Exchange& exchange, const char* state) {
    save(exchange, state);
    const std::vector<Entry> claims = journal_.last_claims();
    failure_.guard([&] {
      journal_.grant(claims);
      journal_.flush();
    });
    const std::vector<std::string> failures =
        cluster_.gather(failure_.cause());  // also: all ranks have saved
    const auto failed =
        std::ranges::find_if(failures, [](const std::string& failure) { return !failure.empty(); });
    std::string summary;
    try {
      summary = merge_on_all_ranks(cluster_, attempt_.folder, /*ends_attempt=*/sequel_ == nullptr);
    } catch (const RankLost&) {
      throw;
    } catch (const MachineError& error) {
      if (failed == failures.end()) fail(error.what());
    }
    if (failed != failures.end()) fail(*failed);
    return parse_summary_json(cluster_.broadcast(summary));
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw MachineError(cause + "\nWhat was saved before this is intact. " +
                       (sequel_ == nullptr ? "Carry on with --resume." : "The same command carries on."));
  }

  const RankResources& resources_;
  Cluster& cluster_;
  Worker& worker_;
  Attempt& attempt_;
  Budget budget_;
  const Plan& plan_;
  const Sequel* sequel_;
  Workload workload_;
  Ledger ledger_;
  Shards shards_;
  Journal journal_;
  RankFailure failure_{cluster_};
  std::optional<SettlingForecast> forecast_;  // where the run waits for that
  bool is_in_overtime_ = false;
  bool is_stopped_ = false;  // by the sequel
};

}  // namespace

Totals run_campaign(const RankResources& resources, Worker& worker, Attempt& attempt, const Budget& budget,
                    const Plan& plan, const Sequel* sequel) {
  return Campaign(resources, worker, attempt, budget, plan, sequel).run();
}

}  // namespace harrow
