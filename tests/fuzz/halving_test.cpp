// How a rank spreads its work over many rows, and over many disjuncts.

#include <fmt/format.h>

#include "fuzz/test_rows.h"

namespace harrow::testing {
namespace {

constexpr int kRivals = 400;

/// Each row is further from a violation than the one before.
void add_ever_harder_rows(TestRows& rows) {
  ModelMaker maker;
  const std::string model = maker.finish({maker.node("Relu", {maker.input({1, 2})})});
  for (int row = 0; row < kRivals; ++row)
    rows.add(model, box_spec(2, 2, 0, 1, fmt::format("(>= Y_0 {})", 1.001 + row * 0.01)));
}

/// The mean over the rows from `first` to `end`, counted from 0.
double evaluations_of(const Worker& worker, int first, int end) {
  double sum = 0;
  for (const Tally& tally : worker.tallies())
    sum += tally.row > first && tally.row <= end ? static_cast<double>(tally.evaluations) : 0;
  return sum / (end - first);
}

TEST(Halving, GivesEveryRowItsFirstPassBeforeAnyGetsMore) {
  TestRows rows;
  rows.plan.strategy.lanes = 16;
  add_ever_harder_rows(rows);
  const std::unique_ptr<Worker> worker = rows.start();
  constexpr std::int64_t kFirstPass = 1 + 8 + 16;  // the centre, the corners and the steps
  constexpr std::int64_t kTrial = 128;
  search(*worker, kRivals * kFirstPass);
  for (const Yield& yield : worker->yields())
    EXPECT_THAT(yield.mutator, ::testing::Not(::testing::AnyOf("restart", "refine")));
  search(*worker, kRivals * kFirstPass * 9 / 8 + kTrial);  // a few points go beside the gradients
  for (const Tally& tally : worker->tallies()) ASSERT_EQ(tally.first_pass, 1);
}

TEST(Halving, GivesEverMoreToEverFewerAndStarvesNone) {
  TestRows rows;
  add_ever_harder_rows(rows);
  for (const int first : {0, kRivals / 2}) {
    const std::unique_ptr<Worker> worker = rows.make_worker();
    load(*worker, whole_rows(kRivals / 2, first));
    search(*worker, 1'000'000);
    const double far = evaluations_of(*worker, first + 190, first + 200);
    EXPECT_NEAR(evaluations_of(*worker, first, first + 10) / far, 10, 1.5);
    EXPECT_NEAR(evaluations_of(*worker, first + 50, first + 60) / far, 3, 0.5);
  }
}

TEST(Halving, GoesOnAfterAResumeWithNoSecondFirstPass) {
  TestRows rows;
  add_ever_harder_rows(rows);
  const std::unique_ptr<Worker> first = rows.start();
  search(*first, 200'000);
  const std::unique_ptr<Worker> second = rows.make_worker();
  second->restore(inheritance_of(*first, rows.instances().size()));
  rows.assign_all(*second);
  search(*second, 200'000);
  EXPECT_THAT(second->yields(), ::testing::Each(::testing::Field(&Yield::mutator, ::testing::Ne("first"))));
  EXPECT_GT(evaluations_of(*second, 0, 10), 10 * evaluations_of(*second, kRivals - 100, kRivals));
}

TEST(FirstPass, VisitsEachDisjunctThatHasItsOwnBoxBeforeItRefinesAny) {
  constexpr int kDisjuncts = 3000;
  ModelMaker maker;
  TestRows rows;
  std::string property = "(or";
  for (int i = 0; i < kDisjuncts; ++i) {
    const double limit = i + 1 == kDisjuncts ? i + 0.9 : i + 1.001;
    property += fmt::format(" (and (>= X_0 {}) (<= X_0 {}) (>= Y_0 {}))", i, i + 1, limit);
  }
  rows.add(maker.finish({maker.node("Relu", {maker.input({1, 1})})}),
           box_spec(1, 1, 0, kDisjuncts, property + ")"));
  EXPECT_EQ(search(*rows.start(), std::int64_t{10} * kDisjuncts).size(), 1);
}

TEST(FirstPass, BreaksTheDisjunctThatTheCentreRanksSecond) {
  ModelMaker maker;
  TestRows rows;
  rows.plan.strategy.lanes = 1;
  rows.add(maker.finish({maker.node("Identity", {maker.input({1, 2})})}),
           box_spec(2, 2, 0, 1, "(or (>= (* 0.01 Y_0) 0.3) (>= Y_1 0.9))"));
  const std::vector<Finding> findings = search(*rows.start(), 17);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].mutator, "first");
}

}  // namespace
}  // namespace harrow::testing
