#include "campaign/campaign.h"

#include <chrono>
#include <csignal>
#include <thread>
#include <utility>

#include "campaign/idle_worker.h"
#include "campaign/stop_signals.h"
#include "cluster/solo.h"
#include "store/merge.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

/// Each advance() is 10 evaluations of row 1, one finding, and an epoch's worth of work.
class CountingWorker : public IdleWorker {
 public:
  double advance() override {
    ++advances_;
    if (on_advance) on_advance(advances_);
    output_.findings.push_back({.id = restored + advances_, .row = 1, .kind = kViolation});
    return 1e12;
  }

  WorkerOutput take_output() override { return std::exchange(output_, {}); }
  [[nodiscard]] Counters counters() const override { return {10 * static_cast<std::int64_t>(advances_)}; }
  [[nodiscard]] std::vector<Tally> tallies() const override {
    return {{.row = 1, .evaluations = counters().evaluations}};
  }

  [[nodiscard]] Snapshots save() const override {
    return {{"count",
             {.tensors = {{"n", ElementType::kUint8, {}, {static_cast<std::byte>(restored + advances_)}}}}}};
  }

  void restore(Inheritance inheritance) override {
    if (!inheritance.snapshots.empty())
      restored = static_cast<std::uint64_t>(inheritance.snapshots.at("count")().at(0).bytes.at(0));
  }

  std::function<void(std::uint64_t)> on_advance;
  std::uint64_t restored = 0;

 private:
  std::uint64_t advances_ = 0;
  WorkerOutput output_;
};

class CampaignTest : public ::testing::Test {
 protected:
  Totals run(Worker& worker, std::optional<double> allocation = {}) {
    SoloCluster cluster;
    const StopSignals signals;
    Attempt attempt = begin_attempt(cluster, plan, {Instance{}}, [](std::uint64_t) { return ""; });
    return run_campaign(RankResources(cluster, {.threads = 1, .device = ResourceRule::Device::kCpu}), worker,
                        attempt, Budget(plan.budget, attempt, cluster, Stopwatch(), allocation), plan);
  }

  Scratch scratch;
  Plan plan{.stop = {.quota = 1000},
            .budget = {.evaluations = 100, .counts_work = true},
            .output = {.folder = scratch / "run", .resume = true, .quiet = true}};
};

TEST_F(CampaignTest, EndsWhenTheBudgetIsSpent) {
  CountingWorker worker;
  const Totals totals = run(worker);
  EXPECT_EQ(totals.state, "finished");
  EXPECT_EQ(totals.evaluations, 100);
  EXPECT_EQ(totals.violations, 10);
}

TEST_F(CampaignTest, EndsEarlyWhenNoRowIsOpen) {
  plan.stop.quota = 2;
  CountingWorker worker;
  EXPECT_LT(run(worker).evaluations, 50);
}

TEST_F(CampaignTest, ASignalStopsItAndResumingSpendsOnlyTheRest) {
  CountingWorker first;
  first.on_advance = [](std::uint64_t count) { EXPECT_TRUE(count != 3 || std::raise(SIGUSR1) == 0); };
  EXPECT_EQ(run(first).state, "stopped");
  CountingWorker second;
  const Totals totals = run(second);
  EXPECT_EQ(second.restored, 3);
  EXPECT_EQ(totals.state, "finished");
  EXPECT_EQ(totals.attempts, 2);
  EXPECT_EQ(totals.evaluations, 100);
  EXPECT_EQ(totals.violations, 10);
}

TEST_F(CampaignTest, StopsBeforeItsAllocationEnds) {
  CountingWorker worker;
  EXPECT_EQ(run(worker, /*allocation=*/1).state, "stopped");
}

TEST_F(CampaignTest, AFailureKeepsWhatWasFound) {
  CountingWorker worker;
  worker.on_advance = [](std::uint64_t count) {
    if (count == 4) throw std::bad_alloc();
  };
  EXPECT_THAT([&] { run(worker); },
              ::testing::ThrowsMessage<MachineError>(::testing::HasSubstr("out of memory")));
  EXPECT_EQ(read_run(RunFolder(plan.output.folder).store()).findings.size(), 3);
}

/// Breaks one of its rows in each of its first advances, and ends its first passes after so many.
class SettlingWorker : public CountingWorker {
 public:
  static constexpr int kRows = 200;

  SettlingWorker(int findings, int first_passes, int early)
      : findings_(findings), first_passes_(first_passes), early_(early) {}

  [[nodiscard]] Workload workload() const override { return {std::vector(kRows, 0), {1}}; }
  double advance() override {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return CountingWorker::advance();
  }
  WorkerOutput take_output() override {
    WorkerOutput output = CountingWorker::take_output();
    for (Finding& finding : output.findings) finding.row = static_cast<std::int64_t>(finding.id);
    std::erase_if(output.findings, [&](const Finding& finding) { return finding.row > findings_; });
    return output;
  }
  [[nodiscard]] Backlog backlog() const override {
    const std::int64_t done = counters().evaluations;
    return {done < std::int64_t{10} * first_passes_ ? 1.0 : 0.0,
            std::max<std::int64_t>(std::int64_t{10} * early_ - done, 0)};
  }

 private:
  int findings_, first_passes_, early_;
};

TEST_F(CampaignTest, WithoutABudgetARunOnDataGoesOnUntilItHasSettled) {
  plan.budget = {.seconds = 60, .until_settled = true};
  plan.stop.quota = 1;

  for (const auto& [findings, first_passes, early, least] :
       {std::tuple(150, 1, 0, 2 * 148), {0, 400, 0, 400}, {100, 1, 900, 900}}) {
    plan.output.folder = scratch / std::to_string(findings);
    SettlingWorker worker(findings, first_passes, early);
    SoloCluster cluster;
    Attempt attempt = begin_attempt(cluster, plan, std::vector<Instance>(SettlingWorker::kRows),
                                    [](std::uint64_t) { return ""; });
    const Budget budget(plan.budget, attempt, cluster, Stopwatch(/*already=*/60), std::nullopt);
    run_campaign(RankResources(cluster, {.threads = 1, .device = ResourceRule::Device::kCpu}), worker,
                 attempt, budget, plan);
    EXPECT_GE(worker.counters().evaluations, 10 * least);
  }
}

}  // namespace
}  // namespace harrow::testing
