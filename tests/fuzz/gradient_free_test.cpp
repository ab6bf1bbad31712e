// The search without gradients, and how a model comes to need it.

#include <fmt/format.h>

#include <set>

#include "fuzz/test_rows.h"

namespace harrow::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// `x` itself, by way of an operator that only ONNX Runtime has.
std::string opaque(ModelMaker& maker, const std::string& x) {
  return maker.node("Det", {maker.node("Reshape", {x, maker.integers({-1, 1, 1})})});
}

TEST(GradientFree, FindsANarrowBasinAmongManyPinnedInputs) {
  ModelMaker maker;
  const std::string offsets = maker.node("Sub", {maker.input({500}), maker.weights({500}, 0.1F, 0.9F)});
  const std::string free =
      maker.node("Slice", {maker.node("Abs", {offsets}), maker.integers({0}), maker.integers({8})});
  std::string pins = "(and (<= Y_0 0.02)";
  for (int i = 8; i < 500; ++i) pins += fmt::format(" (= X_{} 0.1)", i);
  TestRows rows;
  rows.add(maker.finish({opaque(maker, maker.node("ReduceSum", {free}))}),
           box_spec(500, 1, 0, 1, pins + ")"));
  const std::unique_ptr<Worker> worker = rows.start();
  EXPECT_THAT(worker->take_output().notices,
              ElementsAre(::testing::Field(&Notice::text, HasSubstr("'Det'"))));
  EXPECT_EQ(search(*worker, 20'000).size(), 1);
}

TEST(GradientFree, FindsOneCornerOfMany) {
  ModelMaker maker;
  const std::string sum = maker.node(
      "ReduceSum", {maker.node("Mul", {maker.input({60}), maker.node("Sign", {maker.weights({60})})})});
  TestRows rows;
  rows.add(maker.finish({opaque(maker, sum)}), box_spec(60, 1, -1, 1, "(>= Y_0 60)"));
  EXPECT_EQ(search(*rows.start(), 50'000).size(), 1);
}

/// Y_0 is `100 a + b`, where a and b are the inputs cast to integers.
std::string cell_model() {
  ModelMaker maker;
  const std::string whole =
      maker.node("Cast", {maker.node("Cast", {maker.input({2})}, {{"to", 7}})}, {{"to", 1}});
  return maker.finish({opaque(maker, maker.node("MatMul", {whole, maker.constant({2, 1}, {100, 1})}))});
}

TEST(GradientFree, VisitsEachCellOnce) {
  TestRows rows;
  rows.plan.stop.quota = 1000;
  rows.add(cell_model(), box_spec(2, 1, -3.5, 20, "(and (>= Y_0 -9999) (!= Y_0 808))"));
  const std::unique_ptr<Worker> worker = rows.start();
  std::set<double> outputs;
  for (const Finding& finding : search(*worker, 100'000))
    EXPECT_TRUE(outputs.insert(finding.outputs[0].values()[0]).second);
  EXPECT_EQ(outputs.size(), 24 * 24 - 1);
  EXPECT_EQ(worker->tallies()[0].evaluations, 24 * 24 + 1);  // and the centre, which is the cell of 808
  EXPECT_THAT(worker->tallies()[0].message, HasSubstr("all 576 points"));
}

TEST(GradientFree, ASpecThatSeesInsideCellsIsNotSwept) {
  TestRows rows;
  rows.add(cell_model(), box_spec(2, 1, 0, 3, "(and (= Y_0 102) (>= (+ X_0 X_1) 4.9))"));
  EXPECT_EQ(search(*rows.start(), 20'000).size(), 1);
}

TEST(GradientFree, APointOnWhichTheModelFailsIsNoError) {
  ModelMaker maker;
  const std::string index = maker.node("Cast", {maker.input({1})}, {{"to", 7}});
  TestRows rows;
  rows.plan.resources.engine = "ort";
  rows.add(maker.finish({maker.node("Gather", {maker.constant({4}, {0, 0, 0, 7}), index})}),
           box_spec(1, 1, 0, 6, "(>= Y_0 8)"));
  const std::unique_ptr<Worker> worker = rows.start();
  search(*worker, 1000);
  EXPECT_FALSE(worker->tallies()[0].error);
  EXPECT_EQ(worker->tallies()[0].best_margin, -1);
}

TEST(GradientFree, ABoxInWhichTheModelFailsSpoilsNoOtherSpec) {
  ModelMaker maker;
  const std::string index = maker.node("Cast", {maker.input({1})}, {{"to", 7}});
  const std::string model = maker.finish({maker.node("Gather", {maker.constant({4}, {0, 0, 0, 7}), index})});
  TestRows rows;
  rows.add(model, box_spec(1, 1, 50, 60, "(>= Y_0 7)"));
  rows.add(model, box_spec(1, 1, 0, 3.5, "(>= Y_0 7)"));
  EXPECT_EQ(search(*rows.start(), 10'000).at(0).row, 2);
}

TEST(GradientFree, ACellThatIsOnlyTheEndOfTheBoxIsNotLostToRounding) {
  for (const char* engine : {"simd", "ort"}) {
    ModelMaker maker;
    TestRows rows;
    rows.plan.resources.engine = engine;
    rows.add(maker.finish(
                 {maker.node("Floor", {maker.node("Div", {maker.input({1}), maker.constant({}, {41})})})}),
             box_spec(1, 1, 0, 82, "(>= Y_0 2)"));
    EXPECT_EQ(search(*rows.start(), 10'000).size(), 1) << engine;
  }
}

TEST(Fallback, ARandomModelIsRefused) {
  ModelMaker maker;
  TestRows rows;
  rows.add(maker.finish({maker.node("RandomUniformLike", {maker.input({1})})}),
           box_spec(1, 1, 0, 1, "(>= Y_0 0.5)"));
  EXPECT_THAT(rows.start()->tallies().at(0).message, HasSubstr("draws random numbers"));
}

TEST(Fallback, AnEngineThatDisagreesWithOnnxRuntimeGivesWay) {
  ModelMaker maker;  // the engines keep float32 throughout, where the model adds in float64
  const auto wide = [&](const std::string& x) { return maker.node("Cast", {x}, {{"to", 11}}); };
  const std::string large = wide(maker.constant({}, {1e9F}));
  const std::string sum =
      maker.node("Sub", {maker.node("Relu", {maker.node("Add", {wide(maker.input({1})), large})}), large});
  TestRows rows;
  rows.add(maker.finish({maker.node("Cast", {sum}, {{"to", 1}})}), box_spec(1, 1, 1, 2, "(<= 1.7 Y_0 1.8)"));
  const std::unique_ptr<Worker> worker = rows.start();
  EXPECT_THAT(worker->take_output().notices,
              ElementsAre(::testing::Field(&Notice::text, HasSubstr("falling back to torch")),
                          ::testing::Field(&Notice::text, HasSubstr("falling back to ort"))));
  EXPECT_EQ(search(*worker, 10'000).size(), 1);
}

}  // namespace
}  // namespace harrow::testing
