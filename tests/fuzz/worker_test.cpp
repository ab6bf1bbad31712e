#include <cstdlib>
#include <set>

#include "fuzz/bench.h"
#include "fuzz/outbox.h"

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
  Bench bench;
  bench.add("no model", easy());
  bench.add(perceptron({4, 2}), "(assert");
  bench.add(perceptron({4, 2}), box_spec(5, 2, 0, 1, "true"));
  bench.add(perceptron({4, 2}), box_spec(4, 2, 1, 0, "true"));
  bench.add(perceptron({4, 2}), easy());
  const std::unique_ptr<Worker> worker = bench.start();
  EXPECT_THAT(worker->harvest().closed_rows, ::testing::UnorderedElementsAre(0, 1, 2, 3));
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
    Bench bench;
    bench.options.per_spec = 5;
    bench.options.keep_going = keep_going;
    bench.add(perceptron({4, 2}), easy());
    const std::unique_ptr<Worker> worker = bench.start();
    std::set<std::uint64_t> ids;
    for (const Finding& finding : search(*worker, 50'000)) EXPECT_TRUE(ids.insert(finding.id).second);
    EXPECT_EQ(ids.size(), 5);
    EXPECT_EQ(worker->advance() > 0, keep_going);
  }
}

/// Switches a technique off while it lives.
class Without {
 public:
  explicit Without(const char* technique) { setenv("HARROW_WITHOUT", technique, 1); }
  Without(const Without&) = delete;
  Without& operator=(const Without&) = delete;
  ~Without() { unsetenv("HARROW_WITHOUT"); }
};

TEST(Worker, GivesEqualProspectsTheSameWorkWhateverTheirModels) {
  const Without without("prospects");
  Bench bench;
  for (int i = 0; i < 3; ++i) bench.add(perceptron({4, 64, 64, 2}, 1), unbreakable());
  bench.add(perceptron({4, 64, 64, 2}, 2), unbreakable());
  bench.add(perceptron({4, 256, 256, 2}), unbreakable());
  const std::unique_ptr<Worker> worker = bench.start();
  search(*worker, 1'000'000);
  const std::vector<Tally> tallies = worker->tallies();
  const auto ratio = [&](int row, int other) {
    return static_cast<double>(tallies[row].evaluations) / static_cast<double>(tallies[other].evaluations);
  };
  EXPECT_NEAR(ratio(0, 1), 1, 0.1);
  EXPECT_NEAR(ratio(0, 3), 1, 0.1);
  EXPECT_NEAR(ratio(3, 4), 10, 2);  // about the ratio of their costs
}

TEST(Worker, FavoursASpecThatIsNearlyBrokenButStarvesNone) {
  Bench bench;
  bench.add(perceptron({4, 64, 64, 2}), box_spec(4, 2, -9, 9, "(and (>= Y_0 0.10001) (<= Y_0 0.1))"));
  bench.add(perceptron({4, 64, 64, 2}), unbreakable());
  const std::unique_ptr<Worker> worker = bench.start();
  search(*worker, 1'000'000);
  const std::vector<Tally> tallies = worker->tallies();
  EXPECT_GT(tallies[0].evaluations, 2 * tallies[1].evaluations);
  EXPECT_GT(tallies[1].evaluations, tallies[0].evaluations / 25);
}

TEST(Worker, ModelsBeyondTheMemoryLimitTakeTurns) {
  Bench bench;
  bench.options.model_memory = 1;  // less than any one
  for (std::uint64_t seed = 0; seed < 4; ++seed)
    bench.add(perceptron({4, 200, 2}, seed), seed == 2 ? easy() : unbreakable());
  const std::unique_ptr<Worker> worker = bench.start();
  EXPECT_EQ(search(*worker, 2'000'000).size(), 1);
  for (const Tally& tally : worker->tallies()) EXPECT_GT(tally.evaluations, tally.row == 3 ? 0 : 100'000);

  // Only a model that is read again can turn out to have changed.
  std::filesystem::copy_file(bench.instances()[1].onnx_path, bench.instances()[0].onnx_path,
                             std::filesystem::copy_options::overwrite_existing);
  search(*worker, 4'000'000);
  EXPECT_THAT(worker->tallies()[0].message, HasSubstr("has changed"));
}

TEST(Worker, SpecsBeyondTheMemoryLimitTakeTurns) {
  Bench bench;
  bench.options.spec_memory = 1;
  constexpr int kInputs = 6000;  // five such specs take more than that
  for (int row = 0; row < 40; ++row)
    bench.add(perceptron({kInputs, 1}),
              box_spec(kInputs, 1, 0, 1, row == 39 ? "(>= Y_0 0)" : "(>= Y_0 1e9)"));
  const std::unique_ptr<Worker> worker = bench.start();
  EXPECT_LT(worker->tallies().size(), 40);
  EXPECT_EQ(search(*worker, 250'000).size(), 1);
  for (const Tally& tally : worker->tallies()) EXPECT_GT(tally.evaluations, tally.row == 40 ? 0 : 4000);
}

TEST(Worker, SearchesBeforeTheLastFileIsRead) {
  Bench bench;
  for (std::uint64_t seed = 0; seed < 9; ++seed) bench.add(perceptron({4, 2}, seed), easy());
  const std::unique_ptr<Worker> worker = bench.make_worker();
  worker->assign({{0, 1, 2, 3, 4, 5, 6, 7, 8}, std::vector(9, 0)});
  ASSERT_TRUE(worker->load_more());
  EXPECT_EQ(search(*worker, 100'000).size(), 4);
  ASSERT_TRUE(worker->load_more());
  EXPECT_EQ(search(*worker, 200'000).size(), 4);
}

TEST(Worker, ReadsEachFileOnce) {
  Bench bench;
  bench.add(perceptron({4, 2}), unbreakable());
  bench.add(perceptron({4, 2}), easy());
  const std::unique_ptr<Worker> worker = bench.make_worker();
  load(*worker, {{0}, {0, 1}});
  std::filesystem::remove(bench.instances()[0].onnx_path);
  std::filesystem::remove(bench.instances()[0].vnnlib_path);
  bench.assign_all(*worker);
  EXPECT_EQ(search(*worker, 10'000).size(), 1);
}

TEST(Worker, TakesUpItsCorpusCoverageAndRandomStateAgain) {
  Bench bench;
  bench.add(perceptron({4, 30, 2}), unbreakable());
  const std::unique_ptr<Worker> first = bench.start();
  search(*first, 20'000);
  const std::unique_ptr<Worker> second = bench.make_worker();
  second->restore(first->save());
  bench.assign_all(*second);
  EXPECT_GT(second->seeds(), 2);
  EXPECT_GT(second->coverage(0).covered(), 0);
  EXPECT_EQ(second->save(), first->save());
}

TEST(Worker, ARowThatMovesTakesItsBestSeedsAlong) {
  Bench bench;
  bench.add(perceptron({4, 30, 2}), unbreakable());
  bench.add(perceptron({4, 30, 2}), unbreakable());
  const std::unique_ptr<Worker> giver = bench.start();
  search(*giver, 50'000);
  const std::unique_ptr<Worker> taker = bench.make_worker(1, 1);
  load(*giver, {{0}, {0, 1}});
  load(*taker, {{1}, {1, 0}});
  std::vector<std::byte> block(1000);
  giver->offer(block);
  taker->accept(block);
  const TravellingSeed best = Outbox::unpack(block).at(0);
  EXPECT_EQ(best.row, 1);
  EXPECT_EQ(best.seed.margin, giver->tallies().at(1).best_margin);
  EXPECT_EQ(taker->counters().seeds_imported, 2);
}

TEST(Worker, RepeatsExactly) {
  const auto findings_of = [](std::uint64_t seed) {
    Bench bench;
    bench.options.per_spec = 50;
    bench.add(perceptron({4, 30, 2}), easy());
    return search(*bench.start(seed), 10'000);
  };
  EXPECT_EQ(findings_of(1), findings_of(1));
  EXPECT_NE(findings_of(1), findings_of(2));
}

}  // namespace
}  // namespace harrow::testing
