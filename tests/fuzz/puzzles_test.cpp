// Tiny networks with known answers, which each engine must get right.

#include <fmt/format.h>

#include "fuzz/test_rows.h"

namespace harrow::testing {
namespace {

/// One node on an input of shape [1, inputs].
std::string model_of(const std::string& type, int inputs) {
  ModelMaker maker;
  return maker.finish({maker.node(type, {maker.input({1, inputs})})});
}

class Puzzle : public ::testing::TestWithParam<std::string> {
 protected:
  std::vector<Finding> solve(const std::string& model, const std::string& spec,
                             std::int64_t evaluations = 200'000) {
    TestRows rows;
    rows.plan.resources.engine = GetParam();
    rows.plan.strategy.lanes = 128;
    rows.add(model, spec);
    const std::unique_ptr<Worker> worker = rows.start();
    std::vector<Finding> findings = search(*worker, evaluations);
    tally = worker->tallies().at(0);
    return findings;
  }

  bool breaks(const std::string& model, const std::string& spec) { return solve(model, spec).size() == 1; }

  bool survives(const std::string& model, const std::string& spec) {
    return solve(model, spec, 20'000).empty() && !tally.error && tally.evaluations >= 20'000;
  }

  Tally tally;
};

TEST_P(Puzzle, ANarrowBasin) {
  EXPECT_TRUE(breaks(needle_model(), box_spec(8, 2, 0, 1, "(>= Y_0 -0.01)")));
}

TEST_P(Puzzle, ACornerThatNoFloatEquals) {
  const std::vector<Finding> findings =
      solve(model_of("Identity", 3), box_spec(3, 3, -0.3, 0.1, "(>= (+ Y_0 Y_1 Y_2) 0.2999999)"));
  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(findings[0].inputs[0].values(), ::testing::Each(std::nextafter(0.1F, 0.0F)));
}

TEST_P(Puzzle, WhatAWiderBoxReachesCountsForNothing) {
  const std::string narrow = "(assert (>= X_0 0.4)) (assert (<= X_0 0.6))";
  TestRows rows;
  rows.plan.resources.engine = GetParam();
  rows.add(model_of("Identity", 2), box_spec(2, 2, 0, 1, "(>= Y_0 0.61)") + narrow);
  const std::unique_ptr<Worker> worker = rows.start();
  EXPECT_THAT(search(*worker, 50'000), ::testing::IsEmpty());
  EXPECT_NEAR(worker->tallies()[0].best_margin, -0.01, 1e-6);
  EXPECT_EQ(worker->tallies()[0].violating_lanes, 0);
  const std::vector<Yield> yields = worker->yields();
  for (const char* mutator : {"widen", "approach"})
    EXPECT_THAT(yields, ::testing::Contains(::testing::Field(&Yield::mutator, mutator)));
}

TEST_P(Puzzle, ANearMissIsNoFinding) {
  EXPECT_TRUE(survives(model_of("Identity", 1), box_spec(1, 1, 0, 1, "(>= Y_0 1.00000001)")));
  EXPECT_LT(tally.unconfirmed, 1000);
}

TEST_P(Puzzle, ATieCountsUnlessTheComparisonIsStrict) {
  EXPECT_TRUE(breaks(model_of("Relu", 1), box_spec(1, 1, -1, 9, "(<= Y_0 0)")));
  EXPECT_TRUE(survives(model_of("Relu", 1), box_spec(1, 1, -1, 9, "(< Y_0 0)")));
  EXPECT_EQ(tally.violating_lanes, 0);
}

TEST_P(Puzzle, AFindingGetsMarginWhereThereIsAny) {
  const std::vector<Finding> findings = solve(model_of("Identity", 1), box_spec(1, 1, -1, 1, "(>= Y_0 0)"));
  ASSERT_EQ(findings.size(), 1);
  EXPECT_GT(findings[0].margin, 1e-4);
}

TEST_P(Puzzle, NanIsNoViolation) {
  const auto is = [](const char* kind) { return ::testing::Field(&Finding::kind, kind); };
  EXPECT_THAT(solve(model_of("Sqrt", 1), box_spec(1, 1, -1, 1, "(<= Y_0 -0.5)"), 20'000),
              ::testing::ElementsAre(is(kNonfinite)));
  EXPECT_THAT(solve(model_of("Sqrt", 1), box_spec(1, 1, -9, 1, "(>= Y_0 0.999)")),
              ::testing::ElementsAre(is(kNonfinite), is(kViolation)));
}

TEST_P(Puzzle, EachAlternativeKeepsItsOwnBox) {
  const auto spec = [](double high) {
    return box_spec(1, 1, 0, 1,
                    fmt::format("(or (and (<= X_0 0.3) (>= Y_0 0.6)) (and (>= X_0 0.7) (<= Y_0 {})))", high));
  };
  EXPECT_TRUE(survives(model_of("Identity", 1), spec(0.69)));
  EXPECT_TRUE(breaks(model_of("Identity", 1), spec(0.7001)));
}

TEST_P(Puzzle, AConstraintBetweenInputs) {
  EXPECT_TRUE(breaks(model_of("Identity", 2),
                     box_spec(2, 2, 0, 1, "(and (<= (+ X_0 X_1) 0.75) (>= Y_0 0.4) (>= Y_1 0.34))")));
}

TEST_P(Puzzle, EqualitiesBetweenInputs) {
  EXPECT_TRUE(breaks(
      model_of("Identity", 4),
      box_spec(4, 4, 0, 1, "(and (= (+ X_0 X_1 X_2) 1) (= X_3 X_0) (<= 0.61 Y_3 0.62) (>= Y_2 0.3))")));
  EXPECT_TRUE(breaks(model_of("Identity", 2),
                     box_spec(2, 2, 0, 1, "(or (and (= X_0 X_1) (<= 0.3 Y_1 0.31)) (>= Y_0 2))")));
  EXPECT_TRUE(survives(model_of("Identity", 2), box_spec(2, 2, 0, 1, "(and (= X_0 X_1) (> Y_0 Y_1))")));
}

TEST_P(Puzzle, ANarrowBandInManyDimensions) {
  std::string unsafe = "(and (>= Y_0 0.995)";
  for (int i = 0; i < 50; ++i) unsafe += fmt::format(" (<= -0.01 (- X_{} X_{}) 0.01)", i, i + 50);
  ModelMaker maker;
  std::vector<float> weights(100, 2);
  std::fill_n(weights.begin(), 50, -2);
  EXPECT_TRUE(
      breaks(maker.finish({maker.node("MatMul", {maker.input({1, 100}), maker.constant({100, 1}, weights)})}),
             box_spec(100, 1, 0, 1, unsafe + ")")));
}

TEST_P(Puzzle, ProductsOfVariables) {
  EXPECT_TRUE(
      breaks(model_of("Identity", 6),
             box_spec(6, 6, -9, 9,
                      "(<= (+ (* (- Y_0 1) (- X_0 1)) (* Y_1 Y_1) (* Y_2 Y_2) (* X_3 X_3 Y_4 Y_4)) 0.001)")));
}

TEST_P(Puzzle, StairsHaveASlope) {
  ModelMaker maker;
  const std::string stairs = maker.node(
      "Floor", {maker.node("Mul", {maker.input({1, 40}), maker.constant({40}, std::vector<float>(40, 3))})});
  EXPECT_TRUE(
      breaks(maker.finish({maker.node("ReduceSum", {stairs})}), box_spec(40, 1, 0, 0.9, "(>= Y_0 80)")));
}

TEST_P(Puzzle, AUnitThatIsOffOrSaturatedHasASlope) {
  for (const char* activation : {"Relu", "Tanh", "Sigmoid"}) {
    ModelMaker maker;
    const std::string sum = maker.node(
        "Gemm", {maker.input({1, 40}), maker.weights({40, 1}, 999, 1000), maker.constant({1}, {0})});
    const std::string excess = maker.node("Sub", {sum, maker.constant({}, {39'000})});
    EXPECT_TRUE(
        breaks(maker.finish({maker.node(activation, {excess})}), box_spec(40, 1, -1, 1, "(>= Y_0 0.9)")))
        << activation;
  }
}

TEST_P(Puzzle, MoreDisjunctsThanCanBeListed) {
  std::string unsafe = "(and";
  for (int i = 0; i < 40; ++i)
    unsafe += fmt::format(" (or (>= Y_{} 0.9) (<= Y_{} -0.9))", i, (i * 7 + 1) % 40);
  EXPECT_TRUE(breaks(model_of("Identity", 40), box_spec(40, 40, -1, 1, unsafe + ")")));
}

TEST_P(Puzzle, AThresholdOnASaturatedSoftmax) {
  ModelMaker maker;
  std::vector<float> weights(size_t{2} * 40, 0);
  for (size_t i = 0; i < weights.size(); i += 2) weights[i] = i % 6 == 0 ? 100 : -100;
  const std::string logits = maker.node(
      "Gemm", {maker.input({1, 40}), maker.constant({40, 2}, weights), maker.constant({2}, {0, 3900})});
  EXPECT_TRUE(
      breaks(maker.finish({maker.node("Softmax", {logits})}), box_spec(40, 2, -1, 1, "(>= Y_0 0.9)")));
}

TEST_P(Puzzle, SignsThatMustAllBeRight) {
  ModelMaker maker;
  const std::string signs =
      maker.node("Sign", {maker.node("Mul", {maker.input({1, 60}), maker.weights({60})})});
  EXPECT_TRUE(
      breaks(maker.finish({maker.node("ReduceSum", {signs})}), box_spec(60, 1, -1, 1, "(>= Y_0 60)")));
}

INSTANTIATE_TEST_SUITE_P(Engines, Puzzle, ::testing::Values("simd", "torch"),
                         [](const auto& engine) { return engine.param; });

}  // namespace
}  // namespace harrow::testing
