#include <gmock/gmock.h>

#include <numeric>

#include "diff/cases/blueprints.h"
#include "diff/cases/generator.h"
#include "diff/cases/mutator_chain.h"
#include "diff/cases/steering.h"
#include "diff/net_file.h"
#include "diff/reference/expectation.h"
#include "diff/triage/gap.h"

namespace harrow::diff {
namespace {

Tensor floats(const char* name, const Shape& shape, const std::vector<double>& values) {
  return make_tensor(name, ElementType::kFloat32, shape, values);
}

Net one_layer(const char* op, const std::vector<double>& x) {
  return {.inputs = {floats("x", {std::ssize(x)}, x)}, .layers = {{op, {"x"}, {"y"}}}, .outputs = {"y"}};
}

std::vector<std::string> all_operators() {
  std::vector<std::string> operators;
  for (const auto& [op, blueprint] : blueprints()) operators.push_back(op);
  return operators;
}

TEST(OrtSamples, SlidesAWindowAsOnnxSays) {
  Net net = one_layer("AveragePool", {1, 2, 3, 4});
  net.inputs[0].shape = {1, 1, 4};
  net.layers[0].attributes = {{"kernel_shape", Shape{3}},
                              {"strides", Shape{2}},
                              {"pads", Shape{1, 1}},
                              {"ceil_mode", std::int64_t{1}},
                              {"count_include_pad", std::int64_t{1}}};
  EXPECT_THAT(Trace(net)["y"].at, ::testing::ElementsAre(1, 3, 2));
  net.layers[0].attributes["strides"] = Shape{0};
  EXPECT_THROW(Trace{net}, Invalid);
}

TEST(OrtSamples, AllowsASumMoreWhereItsTermsCancel) {
  const std::array answer = {floats("y", {1}, {1.01})};
  const auto gap_for = [&](const std::vector<double>& terms) {
    return gap_of(answer, Expectation(one_layer("ReduceSum", terms), Mode::kOutputs, {}).answer);
  };
  EXPECT_TRUE(gap_for({0.25, 0.25, 0.5}).wide);
  EXPECT_LT(gap_for({1e6, 1, -1e6}).linf, 0.25);
}

TEST(OrtSamples, JudgesNothingThatMayOverflowButHoldsToACertainNan) {
  const std::array answer = {floats("y", {1}, {7})};
  EXPECT_EQ(
      gap_of(answer, Expectation(one_layer("ReduceSum", {3e38, 3e38, -3e38}), Mode::kOutputs, {}).answer)
          .linf,
      0);
  EXPECT_TRUE(gap_of(answer, Expectation(one_layer("Log", {-1}), Mode::kOutputs, {}).answer).nonfinite);
}

TEST(OrtSamples, GradientsAgreeWithDifferencesInEachOperator) {
  Random random(1);
  for (const std::string& op : all_operators()) {
    int smooth = 0;
    for (int trial = 0; trial < 12; ++trial) {
      Net net = single_layer(op, ElementType::kFloat64, random);
      steer_to_finite(net, random);
      const Expectation forward(net, Mode::kForward, {});
      const Expectation reverse(net, Mode::kReverse, {});
      smooth += is_smooth(net, Mode::kForward, forward) ? 1 : 0;
      const auto product = [](const Expectation& one, const Expectation& other) {
        std::vector<double> derivatives;
        for (const Value& value : one.answer)
          derivatives.insert(derivatives.end(), value.at.begin(), value.at.end());
        return std::inner_product(derivatives.begin(), derivatives.end(), flatten(other.directions).begin(),
                                  0.0);
      };
      ASSERT_NEAR(product(forward, reverse), product(reverse, forward),
                  1e-9 * (1 + 1e3 * reverse.trace.largest_derivative()))
          << op;
    }
    EXPECT_GE(smooth, 2) << op;
  }
}

TEST(OrtSamples, AKinkIsNotSmooth) {
  for (const double x : {0.0, 1e-6, 0.5}) {
    const Net net = one_layer("Relu", {x});
    EXPECT_EQ(is_smooth(net, Mode::kReverse, {net, Mode::kReverse, {}}), x == 0.5);
  }
}

TEST(Generator, NetsReadBackAsWrittenAndSteeringMakesMoreFinite) {
  Random random(1);
  Generator generator(all_operators());
  const auto is_finite = [](const Net& net) {
    return std::ranges::all_of(
        net.layers, [trace = Trace(net)](const Layer& layer) { return trace.is_finite(layer.results[0]); });
  };
  int before = 0;
  int after = 0;
  for (int trial = 0; trial < 200; ++trial) {
    Net net = generator.next(ElementType::kFloat32, random);
    ASSERT_EQ(read_net(write_net(net), net.inputs, "n"), net);
    before += is_finite(net) ? 1 : 0;
    steer_to_finite(net, random);
    after += is_finite(net) ? 1 : 0;
  }
  EXPECT_LT(before, 160);
  EXPECT_GE(after, 180);
}

TEST(MutatorChain, LingersAtTheMutatorThatPaysAndStarvesNone) {
  Random random(1);
  MutatorChain chain(10);
  std::array<int, 10> picks{};
  for (int step = 0; step < 20000; ++step) {
    const size_t mutator = chain.next(random);
    ++picks.at(mutator);
    chain.note(mutator, random.chance(0.1F * static_cast<float>(mutator)));
  }
  EXPECT_GT(picks[9], 1.5 * picks[0]);
  EXPECT_GT(picks[0], 500);
}

TEST(PowerSchedule, DoublesWithPicksAndFallsWithLikeMutants) {
  EXPECT_THAT((std::array{power_of(0, 4), power_of(1, 4), power_of(0, 100), power_of(2000, 4)}),
              ::testing::ElementsAre(2, 4, 1, 16));
}

}  // namespace
}  // namespace harrow::diff
