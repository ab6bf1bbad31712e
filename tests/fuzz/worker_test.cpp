#include <set>

#include "fuzz/test_rows.h"

namespace harrow::testing {
namespace {

using ::testing::HasSubstr;

std::string perceptron(const Shape& widths, std::uint64_t seed = 1) {
  ModelMaker maker(17, seed);
  return maker.finish({maker.perceptron(widths)});
}

std::string unbreakable() {
  return box_spec(4, 2, -1, 1, "(or (>= Y_0 1000) (>= Y_1 1000))");
}

std::string easy() {
  return box_spec(4, 2, -1, 1, "(and (>= X_0 0.1) (<= Y_0 1000))");
}

TEST(Worker, ABadRowDoesNotStopTheOthers) {
  TestRows rows;
  rows.add("no model", easy());
  rows.add(perceptron({4, 2}), "(assert");
  rows.add(perceptron({4, 2}), box_spec(5, 2, 0, 1, "true"));
  rows.add(perceptron({4, 2}), box_spec(4, 2, 1, 0, "true"));
  rows.add(perceptron({4, 2}), easy());
  const std::unique_ptr<Worker> worker = rows.start();
  EXPECT_THAT(worker->take_output().closed_rows, ::testing::UnorderedElementsAre(0, 1, 2, 3));
  EXPECT_EQ(search(*worker, 10'000).at(0).row, 5);
  const std::vector<Tally> tallies = worker->tallies();
  EXPECT_THAT(tallies[0].message, HasSubstr("not an ONNX model"));
  EXPECT_THAT(tallies[1].message, HasSubstr("1.vnnlib:1:"));
  EXPECT_THAT(tallies[2].message, HasSubstr("the spec has 5 inputs"));
  EXPECT_TRUE(tallies[2].error);
  EXPECT_FALSE(tallies[3].error);  // an empty box is a spec that holds
}

TEST(Worker, StoresDistinctFindingsUpToTheQuota) {
  for (const bool keep_going : {false, true}) {
    TestRows rows;
    rows.plan.stop.quota = 5;
    rows.plan.stop.keep_going = keep_going;
    rows.add(perceptron({4, 2}), easy());
    const std::unique_ptr<Worker> worker = rows.start();
    std::set<std::uint64_t> ids;
    for (const Finding& finding : search(*worker, 50'000)) EXPECT_TRUE(ids.insert(finding.id).second);
    EXPECT_EQ(ids.size(), 5);
    EXPECT_EQ(worker->advance() > 0, keep_going);
  }
}

TEST(Worker, AHitThatIsStillBeingPolishedOutlastsItsRowsTimeout) {
  ModelMaker maker;
  TestRows rows;
  rows.plan.strategy.lanes = 1;
  rows.plan.stop.list_timeouts = true;
  rows.add(maker.finish({maker.node("Identity", {maker.input({1, 1})})}),
           box_spec(1, 1, 0, 1, "(>= Y_0 0.99999)"), /*timeout=*/1);
  const std::unique_ptr<Worker> worker = rows.start();
  worker->restore({});
  worker->advance();
  ASSERT_TRUE(worker->take_output().findings.empty());
  worker->charge(2);
  EXPECT_EQ(worker->take_output().findings.size(), 1);
}

TEST(Worker, UnderThePapersStrategyCountsEveryViolatingLaneAndStoresTheQuota) {
  ModelMaker maker;
  TestRows rows;
  rows.plan.stop = {.quota = 3, .keep_going = true};
  rows.plan.strategy.kind = StrategyRule::Kind::kPaper;
  rows.plan.strategy.lanes = 16;
  rows.add(maker.finish({maker.node("Identity", {maker.input({1, 2})})}),
           box_spec(2, 2, 0, 10, "(or (>= Y_0 5.9) (>= Y_1 5.9))"));
  const std::unique_ptr<Worker> worker = rows.start();
  EXPECT_EQ(std::ranges::count(search(*worker, 20'000), kViolation, &Finding::kind), 3);
  EXPECT_GT(worker->tallies()[0].violating_lanes, 1000);
}

TEST(Worker, GivesEqualPrioritiesTheSameWorkWhateverTheirModels) {
  TestRows rows;
  rows.plan.strategy.techniques.priorities = false;
  for (int i = 0; i < 3; ++i) rows.add(perceptron({4, 64, 64, 2}, 1), unbreakable());
  rows.add(perceptron({4, 64, 64, 2}, 2), unbreakable());
  rows.add(perceptron({4, 256, 256, 2}), unbreakable());
  const std::unique_ptr<Worker> worker = rows.start();
  search(*worker, 1'000'000);
  const std::vector<Tally> tallies = worker->tallies();
  const auto ratio = [&](int row, int other) {
    return static_cast<double>(tallies[row].evaluations) / static_cast<double>(tallies[other].evaluations);
  };
  EXPECT_NEAR(ratio(0, 1), 1, 0.1);
  EXPECT_NEAR(ratio(0, 3), 1, 0.1);
  EXPECT_NEAR(ratio(3, 4), 10, 2);  // about the ratio of their costs
}

TEST(Worker, ModelsBeyondTheMemoryLimitTakeTurns) {
  TestRows rows;
  rows.plan.resources.model_bytes = ResourceRule::kMebibyte;  // less than any one
  for (std::uint64_t seed = 0; seed < 4; ++seed)
    rows.add(perceptron({4, 200, 2}, seed), seed == 2 ? easy() : unbreakable());
  const std::unique_ptr<Worker> worker = rows.start();
  EXPECT_EQ(search(*worker, 2'000'000).size(), 1);
  for (const Tally& tally : worker->tallies()) EXPECT_GT(tally.evaluations, tally.row == 3 ? 0 : 100'000);

  // Only a model that is read again can turn out to have changed.
  std::filesystem::copy_file(rows.instances()[1].onnx_path, rows.instances()[0].onnx_path,
                             std::filesystem::copy_options::overwrite_existing);
  search(*worker, 4'000'000);
  EXPECT_THAT(worker->tallies()[0].message, HasSubstr("has changed"));
}

TEST(Worker, SearchesBeforeTheLastFileIsRead) {
  TestRows rows;
  for (std::uint64_t seed = 0; seed < 9; ++seed) rows.add(perceptron({4, 2}, seed), easy());
  const std::unique_ptr<Worker> worker = rows.make_worker();
  worker->assign(whole_rows(9));
  ASSERT_TRUE(worker->load_more());
  EXPECT_EQ(search(*worker, 100'000).size(), 4);
  ASSERT_TRUE(worker->load_more());
  EXPECT_EQ(search(*worker, 200'000).size(), 4);
}

TEST(Worker, ReadsEachFileOnce) {
  TestRows rows;
  rows.add(perceptron({4, 2}), unbreakable());
  rows.add(perceptron({4, 2}), easy());
  const std::unique_ptr<Worker> worker = rows.make_worker();
  load(*worker, whole_rows(1));
  std::filesystem::remove(rows.instances()[0].onnx_path);
  std::filesystem::remove(rows.instances()[0].vnnlib_path);
  rows.assign_all(*worker);
  EXPECT_EQ(search(*worker, 10'000).size(), 1);
}

TEST(Worker, TakesUpItsCorpusCoverageAndRandomStateAgain) {
  TestRows rows;
  rows.add(perceptron({4, 30, 2}), unbreakable());
  const std::unique_ptr<Worker> first = rows.start();
  search(*first, 20'000);
  const std::unique_ptr<Worker> second = rows.make_worker();
  second->restore(inheritance_of(*first, rows.instances().size()));
  rows.assign_all(*second);
  EXPECT_GT(second->seeds(), 2);
  EXPECT_GT(second->coverage(0).covered(), 0);
  EXPECT_EQ(second->save(), first->save());
}

TEST(Worker, ARowThatMovesTakesItsElitesAndItsEffortAlong) {
  TestRows rows;
  rows.add(perceptron({4, 30, 2}), unbreakable());
  const std::unique_ptr<Worker> giver = rows.start();
  search(*giver, 50'000);
  const std::unique_ptr<Worker> taker = rows.make_worker(1, 1);
  taker->assign(whole_rows(1));
  taker->unpack(0, giver->pack(0, 1000), 1);
  const RowSummary given = giver->summary(0).value();
  const RowSummary taken = taker->summary(0).value();
  EXPECT_EQ(std::tie(taken.gap, taken.effort, taken.stage), std::tie(given.gap, given.effort, given.stage));
  ASSERT_TRUE(taker->load_more());
  EXPECT_GT(taker->seeds(), 1);
  EXPECT_EQ(taker->seeds(), taker->counters().seeds_imported);
  search(*taker, 5'000);
  EXPECT_THAT(taker->yields(), ::testing::Each(::testing::Field(&Yield::mutator, ::testing::Ne("first"))));
}

TEST(Worker, AFindingGoesToItsKinAndToNoStranger) {
  TestRows rows;
  rows.add(needle_model(), box_spec(8, 2, 0, 1, "(>= Y_0 -0.01)"));
  rows.add(needle_model(), box_spec(8, 2, 0.05, 0.95, "(>= Y_1 0.06)"));
  for (const bool exchange : {true, false}) {
    rows.plan.strategy.techniques.exchange = exchange;
    const std::unique_ptr<Worker> worker = rows.start();
    std::vector<Finding> findings;
    for (std::int64_t evaluations = 10'000; evaluations <= 200'000; evaluations += 10'000)
      std::ranges::move(search(*worker, evaluations), std::back_inserter(findings));
    EXPECT_EQ(findings.size(), exchange ? 2 : 1);
  }
  TestRows strangers;
  strangers.add(needle_model(), box_spec(8, 2, 0, 1, "(>= Y_0 -0.01)"));
  strangers.add(needle_model(), box_spec(8, 2, 5, 6, "(>= Y_1 0.06)"));
  const std::unique_ptr<Worker> worker = strangers.start();
  ASSERT_EQ(search(*worker, 200'000).size(), 1);
  search(*worker, 250'000);
  EXPECT_THAT(worker->yields(), ::testing::Each(::testing::Field(&Yield::mutator, ::testing::Ne("import"))));
}

TEST(Worker, AmongManyRanksSavesTheBestSeedsOfItsNearestRows) {
  ModelMaker maker;
  const std::string model = maker.finish({maker.perceptron({1000, 8, 1})});
  TestRows rows;
  for (const char* bound : {"(>= Y_0 4000)", "(>= Y_0 1000)", "(>= Y_0 2000)"})
    rows.add(model, box_spec(1000, 1, 0, 1, bound));
  const std::unique_ptr<Worker> worker = rows.make_worker(1, 0, /*ranks=*/100'000);  // room for two seeds
  rows.assign_all(*worker);
  search(*worker, 5'000);
  const Snapshots snapshots = worker->save();
  EXPECT_FALSE(snapshots.contains("corpus/1"));
  for (const char* key : {"corpus/2", "corpus/3"})
    EXPECT_THAT(snapshots.at(key).tensors.at(0).shape, ::testing::ElementsAre(1, 1000));
}

TEST(Worker, OpensARowThatHasMovedHoweverLittleMemoryItHas) {
  TestRows rows;
  rows.add(perceptron({4, 30, 2}), unbreakable());
  const std::unique_ptr<Worker> giver = rows.start();
  search(*giver, 50'000);
  const std::string state = giver->pack(0, 30'000);
  rows.plan.resources.spec_bytes = 100;
  const std::unique_ptr<Worker> taker = rows.make_worker(1, 1);
  taker->assign(whole_rows(1));
  taker->unpack(0, state, 1);
  search(*taker, 1'000);
  EXPECT_GE(taker->counters().evaluations, 1'000);
}

TEST(Worker, RanksThatShareARowPayForItsLoadingOnce) {
  TestRows rows;
  rows.plan.stop.list_timeouts = true;
  rows.add(perceptron({4, 30, 2}), unbreakable(), /*timeout=*/60);
  const std::unique_ptr<Worker> worker = rows.make_worker();
  worker->restore({});
  load(*worker, {{0, 1.0 / 64}});
  worker->charge(28);
  for (const double seconds : {0.25, 0.25}) {  // a 64th of the 32 that are left
    ASSERT_GT(worker->advance(), 0);
    worker->charge(seconds);
  }
  EXPECT_EQ(worker->advance(), 0);
  EXPECT_DOUBLE_EQ(worker->tallies().at(0).seconds, 60.0 / 64);
}

TEST(Worker, RanksThatShareARowShareItsBudgetAndOnlyItsHomeVouchesForIt) {
  TestRows rows;
  rows.plan.stop.row_evaluations = 100'000;
  rows.add(perceptron({4, 30, 2}), unbreakable());
  for (const Holding& holding : {Holding{0, 0.75}, Holding{0, 0.25, /*is_home=*/false}}) {
    const std::unique_ptr<Worker> worker = rows.make_worker();
    load(*worker, {holding});
    while (worker->advance() > 0) {
    }
    EXPECT_NEAR(worker->counters().evaluations, 103'000 * holding.part, 3'000 * holding.part);
    EXPECT_EQ(worker->tallies().at(0).first_pass, holding.is_home ? 1 : 0);
    const WorkerOutput output = worker->take_output();
    EXPECT_THAT(output.spent_rows, ::testing::ElementsAre(0));
    EXPECT_THAT(output.closed_rows, ::testing::IsEmpty());
  }
}

TEST(Worker, TalliesTheBestMarginOfAnEpisodeThatHasNotEnded) {
  ModelMaker maker;
  TestRows rows;
  rows.plan.strategy.lanes = 1;
  rows.add(maker.finish({maker.node("Identity", {maker.input({1, 1})})}), box_spec(1, 1, 0, 1, "(>= Y_0 2)"));
  const std::unique_ptr<Worker> worker = rows.start();
  worker->advance();
  ASSERT_TRUE(worker->yields().empty());
  EXPECT_EQ(worker->tallies()[0].best_margin, -1);
}

TEST(Worker, RepeatsExactly) {
  const auto findings_of = [](std::uint64_t seed) {
    TestRows rows;
    rows.plan.stop.quota = 50;
    rows.add(perceptron({4, 30, 2}), easy());
    return search(*rows.start(seed), 10'000);
  };
  EXPECT_EQ(findings_of(1), findings_of(1));
  EXPECT_NE(findings_of(1), findings_of(2));
}

}  // namespace
}  // namespace harrow::testing
