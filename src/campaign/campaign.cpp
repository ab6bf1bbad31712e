#include "campaign/campaign.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

#include "campaign/courier.h"
#include "campaign/coverage_exchange.h"
#include "campaign/exchange.h"
#include "campaign/journal.h"
#include "campaign/loading_display.h"
#include "campaign/merging.h"
#include "campaign/rank_failure.h"
#include "campaign/settling_forecast.h"
#include "campaign/status.h"
#include "campaign/stop_signals.h"
#include "schedule/shards.h"
#include "support/console.h"

namespace harrow {
namespace {

/// The share of the time that goes to searching while files remain to be read.
constexpr double kSearchWhileLoading = 0.2;
constexpr std::chrono::microseconds kIdleNap{500};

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
        ledger_(plan, attempt.earlier_findings),
        journal_(resources, worker, ledger_, attempt, budget_, plan, sequel),
        exchange_(cluster_, worker, workload_, ledger_, /*moves_rows=*/sequel == nullptr,
                  [this](const std::function<void()>& step) { failure_.guard(step); }),
        coverage_(resources.bulk(), worker),
        length_(cluster_.size(), budget.counts_work()) {
    if (budget.waits_to_settle()) forecast_.emplace(rows(), plan.region.radii, attempt);
    keep_time_to_merge();
  }

  Totals run() {
    failure_.guard([&] {
      const LoadingDisplay display(cluster_.is_root() && !plan_.output.quiet, budget_.seconds());
      take_shard();
      take_published(/*all=*/true);  // so that the first status has what was found while loading
    });
    try {
      return conclude(search());
    } catch (const RankLost&) {
      resources_.bulk().abandon();  // first, or saving and freeing could wait for the device for ever
      failure_.guard([&] { save("failed"); });
      failure_.guard([&] {
        journal_.release();
        journal_.flush();
      });
      throw;
    }
  }

 private:
  [[nodiscard]] int rows() const { return static_cast<int>(workload_.group_of_row.size()); }
  /// Of all ranks, as of the last epoch.
  [[nodiscard]] const Progress& all() const { return exchange_.digest().progress; }
  [[nodiscard]] Score score() const { return Score(ledger_.earlier_score()) += exchange_.digest().score; }

  /// Searches what has been loaded while loading the rest, unless no decision may depend on the clock.
  void take_shard() {
    for (const Entry& entry : attempt_.earlier_findings)
      worker_.note_stored(static_cast<int>(entry.row), entry.id, entry.target, entry.epsilon);
    std::vector<int> open;
    for (int row = 0; row < rows(); ++row) {
      if (ledger_.is_open(row)) open.push_back(row);
    }
    open_rows_ = std::ssize(open);
    const std::vector<Holding> shard =
        first_shards(workload_.group_of_row, std::move(open), workload_.guessed_costs, cluster_.size(),
                     workload_.shares_first_passes)[cluster_.rank()];
    for (const Holding& holding : shard) ledger_.add(holding);
    worker_.restore(std::move(attempt_.inheritance));
    worker_.assign(shard);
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

  /// Runs epochs until all ranks, seeing the same digest, decide to end. Returns the run's state.
  const char* search() {
    std::optional<StatusDisplay> display;
    if (cluster_.is_root() && sequel_ == nullptr)
      display.emplace(attempt_.folder.status(), plan_.output.quiet, status());
    Courier courier([&] { return exchange_.advance() && cluster_.finished(); },
                    cluster_.size() > 1 && cluster_.is_thread_safe());
    for (const Stopwatch clock;;) {
      const Progress own = progress();
      exchanging([&] {
        exchange_.start(own);
        coverage_.start();
        courier.dispatch();
      });
      search_for_an_epoch(courier, clock);
      exchanging([&] { apply_epoch(own); });
      if (all().failed > 0) return "failed";
      if (exchange_.digest().open == 0 || all().funded == 0) return "finished";
      if (all().stopping > 0) return "stopped";
      failure_.guard([&] {
        if (display) display->update(status());
        journal_.keep_up(account());
      });
    }
  }

  template <typename Step>
  void exchanging(const Step& step) {
    const Stopwatch clock;
    step();
    exchange_seconds_ += clock.seconds();
  }

  /// Searches until the epoch is over and its exchange has arrived. Under a budget of time it never waits.
  void search_for_an_epoch(Courier& courier, const Stopwatch& clock) {
    const auto has_arrived = [&] { return courier.has_arrived() && resources_.bulk().finished(); };
    const double began = clock.seconds();
    length_.begin(all().pulse, began);
    bool has_searched = false;
    for (bool arrived = false; !length_.is_over(clock.seconds()) || (!arrived && !budget_.counts_work());) {
      const bool is_idle = advance() == 0;
      has_searched = has_searched || !is_idle;
      exchanging([&] { arrived = arrived || has_arrived(); });
      if (!arrived) cluster_.check_ranks(clock.seconds() - began);
      if (workload_.differential) cluster_.keep_alive();  // ten cases can take a compiler minutes
      if (is_idle && (arrived || budget_.counts_work())) break;
      if (is_idle) std::this_thread::sleep_for(kIdleNap);
    }
    // Only what is on disk is announced, and under a budget of work that must not depend on the disk's speed.
    take_published(!has_searched || budget_.counts_work());
    cluster_.wait_until(has_arrived);
  }

  /// `own` is what this rank had put into it.
  void apply_epoch(const Progress& own) {
    const std::vector<Entry> entries = exchange_.apply();
    failure_.guard([&] { journal_.grant(entries); });
    constexpr double kRounding = 1e-6;
    open_rows_ = std::llround(std::ceil(exchange_.digest().open - kRounding));
    if (exchange_.epochs() == 1)
      coverage_.lay_out(exchange_.digest().cells, /*on_device=*/!budget_.counts_work());
    coverage_.apply();
    budget_.divide_evaluations(own.counters.evaluations, all().counters.evaluations);
    journal_.note_evaluations(all().counters.evaluations, own.counters.evaluations);
    keep_time_to_merge();
    if (forecast_) forecast_settling();
  }

  void keep_time_to_merge() {
    budget_.keep_time_to_merge(rows(), score().findings, attempt_.earlier_bytes + all().stored_bytes);
  }

  void forecast_settling() {
    budget_.set_seconds_to_settle(forecast_.value().seconds_left(exchange_.digest(), budget_.seconds()));
    if (!budget_.is_in_overtime() || !cluster_.is_root() || plan_.output.quiet ||
        std::exchange(is_in_overtime_, true))
      return;
    console::line(
        fmt::format("The search has not settled, and goes on for about {:.0f} s more; --time sets a limit",
                    budget_.seconds_left()));
  }

  void take_published(bool all) {
    if (all) failure_.guard([&] { journal_.flush(); });
    failure_.guard([&] { journal_.take_published(); });
    for (const Entry& entry : journal_.take_news()) exchange_.announce(entry);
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
      const Stopwatch clock;
      work = charged([&] { return worker_.advance(); });
      length_.note(work, clock.seconds());
      journal_.collect();
    });
    return work;
  }

  [[nodiscard]] Progress progress() {
    const Counters counters = worker_.counters();
    return {.counters = counters,
            .seeds = worker_.seeds(),
            .backlog = forecast_ ? worker_.backlog() : Backlog{},
            .unannounced = journal_.unpublished(),
            .stored_bytes = journal_.stored_bytes(),
            .pulse = length_.pulse(),
            .funded = budget_.spent(counters.evaluations) ? 0 : 1,
            .stopping = must_stop() ? 1 : 0,
            .failed = failure_.has_happened() ? 1 : 0};
  }

  [[nodiscard]] bool must_stop() {
    const size_t closed = std::max<size_t>(rows() - open_rows_, journal_.closed_rows());
    is_stopped_ = is_stopped_ || (sequel_ != nullptr && !sequel_->go_on(closed));
    return is_stopped_ || StopSignals::received() || budget_.must_yield();
  }

  [[nodiscard]] bool may_search() {
    return !failure_.has_happened() && !must_stop() && !budget_.spent(worker_.counters().evaluations);
  }

  [[nodiscard]] Status status() const {
    return {.seconds = budget_.seconds(),
            .seconds_left = budget_.seconds_left(),
            .ranks = cluster_.size(),
            .specs = rows(),
            .sat = score().broken(),
            .open = open_rows_,
            .evaluations = attempt_.earlier_evaluations + all().counters.evaluations,
            .covered = coverage_.covered(),
            .cells = coverage_.cells(),
            .seeds = all().seeds,
            .seeds_imported = all().counters.seeds_imported,
            .findings = score().findings,
            .differential = workload_.differential,
            .settling = budget_.is_in_overtime()};
  }

  [[nodiscard]] EpochAccount account() const {
    const std::int64_t coverage_bytes =
        cluster_.size() > 1 ? (exchange_.epochs() - 1) * coverage_.cells() : 0;
    return {exchange_.epochs(),  exchange_.received_bytes() + coverage_bytes,
            exchange_seconds_,   length_.search_seconds(),
            coverage_.covered(), coverage_.cells()};
  }

  /// Findings first: a failure of one step must not keep the others from saving.
  void save(const char* state) {
    failure_.guard([&] { worker_.settle(); });
    failure_.guard([&] { journal_.collect(); });
    failure_.guard([&] { journal_.flush(); });
    failure_.guard([&] {
      journal_.checkpoint(account(), failure_.has_happened() ? "failed" : state);
      journal_.flush();
    });
  }

  Totals conclude(const char* state) {
    save(state);
    const std::vector<Entry> claims =
        journal_.last_claims({exchange_.queue().begin(), exchange_.queue().end()});
    failure_.guard([&] {
      journal_.grant(claims);
      journal_.flush();
    });
    const std::string failure = cluster_.first_of(failure_.cause());  // also: all ranks have saved
    std::string summary;
    try {
      summary = merge_on_all_ranks(cluster_, attempt_.folder, /*ends_attempt=*/sequel_ == nullptr);
    } catch (const RankLost&) {
      throw;
    } catch (const MachineError& error) {
      if (failure.empty()) fail(error.what());
    }
    if (!failure.empty()) fail(failure);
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
  Journal journal_;
  Exchange exchange_;
  CoverageExchange coverage_;
  EpochLength length_;
  std::int64_t open_rows_ = 0;  // of all ranks
  double exchange_seconds_ = 0;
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
