// Two ranks of real workers, through the real exchange.

#include "campaign/exchange.h"

#include "campaign/coverage_exchange.h"
#include "fuzz/test_rows.h"
#include "testing/mpi_main.h"

namespace harrow::testing {
namespace {

/// Rank r searches row r.
std::unique_ptr<Worker> start_own_row(TestRows& rows) {
  const int rank = world().rank();
  std::unique_ptr<Worker> worker = rows.make_worker(1, rank, 2);
  load(*worker, whole_rows(1, rank));
  return worker;
}

void run_epoch(Worker& worker) {
  const Plan plan;
  const Workload workload = worker.workload();
  Ledger ledger(plan, {});
  Exchange exchange(world(), worker, workload, ledger);
  exchange.start({});
  world().wait_until([&] { return exchange.advance(); });
  exchange.apply();
  CoverageExchange coverage(world(), worker);
  coverage.lay_out(exchange.digest().cells, /*on_device=*/false);
  coverage.start();
  world().wait(world());
  coverage.apply();
}

TEST(Exchange, ASeedFromOneRankBreaksASpecOnAnother) {
  TestRows rows;
  rows.add(needle_model(), box_spec(8, 2, 0, 1, "(>= Y_0 -0.01)"));
  rows.add(needle_model(), box_spec(8, 2, 0, 1, "(>= Y_1 0.06)"));
  const std::unique_ptr<Worker> worker = start_own_row(rows);
  EXPECT_EQ(search(*worker, 1'000'000).size(), world().is_root() ? 1 : 0);

  run_epoch(*worker);
  if (world().is_root()) return;
  const std::vector<Finding> findings = search(*worker, 1'020'000);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].row, 2);
  EXPECT_EQ(findings[0].mutator, "import");
}

TEST(Exchange, RanksOnOneRowHaveOneBestPoint) {
  ModelMaker maker;
  TestRows rows;
  rows.add(maker.finish({maker.perceptron({30, 40, 40, 1})}), box_spec(30, 1, -1, 1, "(>= Y_0 1000)"));
  const std::unique_ptr<Worker> worker = rows.make_worker(1, world().rank(), 2);
  load(*worker, {{0, 0.5, world().is_root()}});
  search(*worker, world().is_root() ? 100'000 : 2'000);
  const auto gaps = [&] { return world().gather(std::to_string(worker->summary(0).value().gap)); };
  const std::vector<std::string> before = gaps();
  EXPECT_LT(before[0], before[1]);
  run_epoch(*worker);
  EXPECT_THAT(gaps(), ::testing::Each(before[0]));
}

TEST(Exchange, ARankThatHasHeardOfATrialDoesNotRepeatIt) {
  ModelMaker maker;
  const std::string model = maker.finish({maker.perceptron({30, 40, 1})});
  TestRows rows;
  rows.plan.strategy.lanes = 4;
  for (int row = 0; row < 2; ++row) rows.add(model, box_spec(30, 1, -1, 1, "(>= Y_0 1000)"));
  const std::unique_ptr<Worker> worker = start_own_row(rows);
  const auto first_pass_after = [&](std::int64_t evaluations) {
    search(*worker, evaluations);
    return worker->tallies().at(0).first_pass;
  };
  constexpr std::int64_t kTooFewForATrial = 120;
  if (world().is_root()) {
    EXPECT_EQ(first_pass_after(kTooFewForATrial), 0);
    EXPECT_EQ(first_pass_after(1000), 1);
  }
  run_epoch(*worker);
  EXPECT_EQ(first_pass_after(kTooFewForATrial), 1);
}

TEST(Exchange, MergedCoverageIsTheUnion) {
  ModelMaker maker;
  const std::string model = maker.finish({maker.perceptron({3, 40, 40, 1})});
  TestRows rows;
  rows.add(model, box_spec(3, 1, -1, -0.9, "(>= Y_0 1000)"));
  rows.add(model, box_spec(3, 1, 0.9, 1, "(>= Y_0 1000)"));
  const std::unique_ptr<Worker> worker = start_own_row(rows);
  search(*worker, 5000);
  const CoverageMap own = worker->coverage(0);
  std::vector<std::uint8_t> expected(own.size(), 0);
  for (const std::string& cells : world().gather({own.cells().begin(), own.cells().end()})) {
    for (size_t cell = 0; cell < cells.size(); ++cell)
      expected[cell] |= static_cast<std::uint8_t>(cells[cell]);
  }

  run_epoch(*worker);
  EXPECT_THAT(worker->coverage(0).cells(), ::testing::ElementsAreArray(expected));
  EXPECT_GT(worker->coverage(0).covered(), own.covered());
  EXPECT_LT(worker->coverage(0).covered(), own.size());
}

}  // namespace
}  // namespace harrow::testing
