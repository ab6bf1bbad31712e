#include "model/model.h"

#include "model/neurons.h"
#include "model/rewrite.h"
#include "testing/model_maker.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

using ::testing::HasSubstr;

Graph graph_of(const std::string& bytes) {
  return parse_model(bytes, "m.onnx").graph.value();
}

template <typename Op>
std::ptrdiff_t count(const Graph& graph) {
  return std::ranges::count_if(graph.nodes, [](const Node& node) { return node.as<Op>() != nullptr; });
}

TEST(Model, CountsWhatItComputes) {
  ModelMaker maker;
  const Model model = parse_model(maker.finish({maker.perceptron({5, 7, 3})}), "m.onnx");
  EXPECT_EQ(model.input_count(), 5);
  EXPECT_EQ(model.networks[0].file.operators, (std::map<std::string, int>{{"Gemm", 2}, {"Relu", 1}}));
  EXPECT_EQ(model.graph.value().multiply_adds(), 5 * 7 + 7 * 3);
  EXPECT_EQ(neuron_count(model.graph.value()), 10);
}

TEST(Model, ASymbolicDimensionIsOne) {
  ModelMaker maker;
  EXPECT_EQ(parse_model(maker.finish({maker.node("Relu", {maker.input({-1, 4})})}), "m")
                .networks[0]
                .inputs[0]
                .shape,
            (Shape{1, 4}));
}

TEST(Model, SymbolicSizesAfterTheFirstFollowTheSpec) {
  ModelMaker maker;
  const OnnxFile file(maker.finish({maker.node("Relu", {maker.input({-1, 3, -1, -1})})}), "m", {});
  EXPECT_EQ(plain_network(file, 75).inputs[0].shape, (Shape{1, 3, 5, 5}));
  EXPECT_EQ(plain_network(file, 60).inputs[0].shape, (Shape{1, 3, 1, 1}));
}

TEST(Model, ASymbolicSizeThatTheWeightsForceIsKnown) {
  ModelMaker maker;
  std::string x = maker.node("Sub", {maker.input({-1, -1, -1, -1}), maker.constant({}, {1})});
  x = maker.node("Conv",
                 {maker.node("Transpose", {x}, {{"perm", Shape{0, 3, 1, 2}}}), maker.weights({6, 1, 2, 2})},
                 {{"group", 3}});
  EXPECT_EQ(plain_network(OnnxFile(maker.finish({x}), "m", {}), 48).inputs[0].shape, (Shape{1, 4, 4, 3}));
}

TEST(Model, KnowsWhichInputsItSeesOnlyRounded) {
  ModelMaker maker;
  const std::vector<std::string> parts = maker.nodes("Split", {maker.input({4})}, {}, 4);
  const std::string index =
      maker.node("Cast", {maker.node("Mul", {parts[0], maker.constant({}, {8})})}, {{"to", 7}});
  const std::string both = maker.node("Add", {maker.node("Floor", {parts[1]}), parts[1]});
  const Model model = parse_model(
      maker.finish({maker.node("NonZero", {index}), both, maker.node("NonZero", {parts[2]})}), "m");
  using enum Quantization::Kind;
  EXPECT_THAT(
      model.quantization,
      ::testing::ElementsAre(Quantization{kBinned, op::Unary::Kind::kTruncate, 8, 0},
                             Quantization{kContinuous}, Quantization{kContinuous}, Quantization{kUnused}));
}

TEST(Model, ASmallFileCannotAskForMuchMemory) {
  ModelMaker maker;
  const std::string huge = maker.node("ConstantOfShape", {maker.integers({1 << 14, 1 << 14})});
  EXPECT_THAT(parse_model(maker.finish({maker.node("Add", {maker.input({1}), huge})}), "m").obstacle,
              HasSubstr("too large"));
}

TEST(Model, WhatIsNoModelIsRefused) {
  ModelMaker maker;
  const std::string bytes = maker.finish({maker.perceptron({5, 3})});
  EXPECT_THAT([] { parse_model("", "m.onnx"); }, rejects_with("m.onnx: the model file is empty"));
  EXPECT_THAT([&] { parse_model(bytes.substr(0, bytes.size() / 2), "m"); }, rejects_with("cut short"));
  EXPECT_THAT([] { parse_model("(assert (<= X_0 1))", "m"); }, rejects_with("this is a spec"));
}

TEST(Model, WhatCannotBeLoweredIsNamed) {
  ModelMaker unknown;
  EXPECT_THAT(parse_model(unknown.finish({unknown.node("Det", {unknown.input({2})})}), "m").obstacle,
              HasSubstr("'Det'"));
  ModelMaker mismatch;
  const std::string product = mismatch.node("MatMul", {mismatch.input({1, 2}), mismatch.weights({3, 3})});
  EXPECT_THAT(parse_model(mismatch.finish({product}), "m").obstacle,
              HasSubstr("cannot multiply [1,2] by [3,3]"));
}

TEST(Model, DamagedFilesNeverEscapeAsAnythingButAnInputError) {
  ModelMaker maker;
  std::string x = maker.node("Conv", {maker.input({1, 2, 5, 5}), maker.weights({2, 2, 2, 2})},
                             {{"pads", Shape{1, 0, 1, 0}}});
  x = maker.node("MaxPool", {x}, {{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 1}}});
  x = maker.node("Transpose", {x}, {{"perm", Shape{0, 2, 3, 1}}});
  const std::string bytes = maker.finish({maker.node("Softmax", {maker.node("Flatten", {x})})});
  Random random(1);
  int loaded = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string damaged = bytes;
    damaged[random.below(damaged.size())] = static_cast<char>(random.below(random.chance(0.5F) ? 8 : 256));
    try {
      loaded += parse_model(damaged, "m").graph ? 1 : 0;
    } catch (const InputError& error) {
      ASSERT_THAT(error.what(), ::testing::StartsWith("m: "));
    }
  }
  EXPECT_GT(loaded, 500);
}

TEST(Rewrite, NormalizationFoldsIntoTheConvolution) {
  ModelMaker maker;
  const std::string conv = maker.node("Conv", {maker.input({1, 2, 4, 4}), maker.weights({3, 2, 1, 1})});
  const std::string statistic = maker.weights({3}, 1, 2);
  const Graph graph = graph_of(
      maker.finish({maker.node("BatchNormalization", {conv, statistic, statistic, statistic, statistic})}));
  EXPECT_EQ(count<op::Affine>(graph), 0);
}

TEST(Rewrite, OnlyAShiftByZeroIsLeftOut) {
  for (const float shift : {0.0F, 1.0F}) {
    ModelMaker maker;
    const std::string x = maker.node("Sub", {maker.input({1, 2}), maker.constant({2}, {0, shift})});
    EXPECT_EQ(count<op::Affine>(graph_of(maker.finish({maker.node("Relu", {x})}))), shift == 0 ? 0 : 1);
  }
}

TEST(Rewrite, AChainOfSignsBetweenTransposesIsOneStep) {
  ModelMaker maker;
  std::string x = maker.node("Transpose", {maker.input({1, 2, 3, 4})}, {{"perm", Shape{0, 2, 3, 1}}});
  x = maker.node("Sign", {maker.node("Add", {maker.node("Sign", {x}), maker.constant({}, {0.1F})})});
  const Graph graph = graph_of(maker.finish({maker.node("Transpose", {x}, {{"perm", Shape{0, 3, 1, 2}}})}));
  EXPECT_EQ(count<op::Transpose>(graph) + count<op::Affine>(graph), 0);
  ASSERT_EQ(count<op::Step>(graph), 1);
  EXPECT_EQ(graph.nodes[2].as<op::Step>()->at_zero, 1);
}

TEST(Rewrite, OnlyASoftmaxOverAllOutputsIsLeftOut) {
  const auto ending_in_softmax = [](const Shape& shape) {
    ModelMaker maker;
    return graph_of(maker.finish({maker.node("Softmax", {maker.input(shape)})}));
  };
  EXPECT_EQ(count<op::Softmax>(without_final_softmax(ending_in_softmax({1, 4})).value()), 0);
  EXPECT_FALSE(without_final_softmax(ending_in_softmax({2, 4})));
}

}  // namespace
}  // namespace harrow::testing
