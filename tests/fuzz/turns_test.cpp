// Rows that do not all fit in `--spec-memory`.
#include <fmt/format.h>

#include "fuzz/test_rows.h"

namespace harrow::testing {
namespace {

using ::testing::Each;
using ::testing::Field;
using ::testing::Gt;
using ::testing::HasSubstr;

constexpr int kRows = 120;

/// About a dozen of these fit. None can be broken, and the first comes nearest by far.
void add_rows(TestRows& rows) {
  constexpr int kInputs = 1000;
  rows.plan.resources.spec_bytes = ResourceRule::kMebibyte;
  rows.plan.strategy.lanes = 8;
  ModelMaker maker;
  const std::string model = maker.finish({maker.node("ReduceMean", {maker.input({1, kInputs})})});
  for (int row = 0; row < kRows; ++row)
    rows.add(model, box_spec(kInputs, 1, 0, 1, fmt::format("(>= Y_0 {})", 1.01 + row)));
}

std::int64_t searched(const Worker& worker) {
  return std::ranges::count_if(worker.tallies(), [](const Tally& tally) { return tally.evaluations > 0; });
}

TEST(Turns, EveryRowGetsAFirstPassBeforeAnyGetsMuchMore) {
  TestRows rows;
  add_rows(rows);
  const std::unique_ptr<Worker> worker = rows.start();
  EXPECT_LT(worker->tallies().size(), kRows / 2);
  search(*worker, 40 * kRows);
  EXPECT_EQ(searched(*worker), kRows);
}

TEST(Turns, TheNearestRowGetsMostThoughItHasHadToWait) {
  TestRows rows;
  add_rows(rows);
  const std::unique_ptr<Worker> worker = rows.start();
  search(*worker, 2000 * kRows);
  const std::vector<Tally> tallies = worker->tallies();
  EXPECT_THAT(tallies, Each(Field(&Tally::evaluations, Gt(200))));
  EXPECT_GT(tallies.front().evaluations, 3 * tallies.back().evaluations);
}

TEST(Turns, ALaterAttemptTakesUnsearchedRowsFirstEvenWithoutACheckpoint) {
  TestRows rows;
  add_rows(rows);
  const std::unique_ptr<Worker> first = rows.start();
  search(*first, 6 * kRows);
  Inheritance inheritance = inheritance_of(*first, kRows);
  inheritance.snapshots.clear();
  ASSERT_LT(searched(*first), kRows / 2);
  const std::unique_ptr<Worker> second = rows.make_worker();
  second->restore(inheritance);
  rows.assign_all(*second);
  search(*second, 4 * kRows);
  EXPECT_GT(searched(*second), 0);
  for (const Tally& tally : second->tallies())
    EXPECT_EQ(inheritance.evaluations[tally.row - 1], 0) << tally.row;
}

TEST(Turns, ALaterAttemptTakesUnsearchedDisjunctsFirst) {
  constexpr int kBoxes = 4000;
  std::string property = "(or";
  for (int box = 0; box < kBoxes; ++box)
    property +=
        fmt::format("(and (>= X_0 {0}) (<= X_0 {0}.5) (<= Y_0 {1}))", box, box == kBoxes - 1 ? 1e9 : -1.0);
  ModelMaker maker;
  TestRows rows;
  rows.add(maker.finish({maker.node("Identity", {maker.input({1, 1})})}),
           box_spec(1, 1, 0, kBoxes, property + ")"));
  const std::unique_ptr<Worker> first = rows.start();
  EXPECT_TRUE(search(*first, 5 * kBoxes).empty());  // a visit takes 8
  EXPECT_THAT(first->tallies().at(0).message, HasSubstr("boxes were not reached"));
  const std::unique_ptr<Worker> second = rows.make_worker();
  second->restore(inheritance_of(*first, 1));
  rows.assign_all(*second);
  EXPECT_EQ(search(*second, 5 * kBoxes).size(), 1);
}

}  // namespace
}  // namespace harrow::testing
