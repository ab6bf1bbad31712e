#include <gtest/gtest.h>

#include <cmath>

#include "engine/agreement.h"
#include "testing/model_maker.h"

namespace harrow::testing {
namespace {

/// One node on an input of `shape`, whose further operands are random weights of the shapes `constants`.
void expect_operator(const std::string& type, const Shape& shape, const std::vector<Shape>& constants = {},
                     const Attributes& attributes = {}, int opset = 17,
                     const Expectations& expectations = {}) {
  SCOPED_TRACE(type + to_string(shape));
  ModelMaker maker(opset);
  std::vector<std::string> inputs = {maker.input(shape)};
  for (const Shape& constant : constants)
    inputs.push_back(maker.weights(constant, type == "Div" ? 0.5F : -1));
  expect_engines_agree(maker.finish({maker.node(type, inputs, attributes)}), expectations);
}

/// The same, with lists of integers as the further operands.
void expect_movement(const std::string& type, const Shape& shape, const std::vector<Shape>& lists,
                     const Attributes& attributes = {}) {
  SCOPED_TRACE(type + to_string(shape));
  ModelMaker maker;
  std::vector<std::string> inputs = {maker.input(shape)};
  for (const Shape& list : lists) inputs.push_back(maker.integers(list));
  const std::string moved = maker.node(type, inputs, attributes);
  expect_engines_agree(maker.finish({maker.node("Softmax", {moved})}));  // which shows a wrong shape too
}

TEST(Operators, FunctionsOfOneElement) {
  for (const char* type :
       {"Relu", "LeakyRelu", "Sigmoid", "Tanh", "Abs", "Neg", "Exp", "Sin", "Cos", "Identity", "Dropout"}) {
    expect_operator(type, {2, 5}, {}, {}, 17, {.low = -4, .high = 4});
  }
  for (const char* type : {"Log", "Sqrt"}) expect_operator(type, {7}, {}, {}, 17, {.low = 0.5F, .high = 9});
  for (const char* type : {"Sigmoid", "Tanh"})
    expect_operator(type, {99}, {}, {}, 17, {-200, 200, 67, false});
  expect_operator("Sign", {3, 4}, {}, {}, 17, {.differentiable = false});
  expect_operator("Clip", {9}, {}, {{"min", -0.3F}, {"max", 0.5F}}, 9);
  expect_operator("Cast", {3}, {}, {{"to", 1}});
}

TEST(Operators, ComposedFunctionsHaveTrueGradients) {
  for (const char* type : {"Erf",
                           "Gelu",
                           "Elu",
                           "Selu",
                           "Celu",
                           "Softplus",
                           "Softsign",
                           "Mish",
                           "HardSwish",
                           "HardSigmoid",
                           "Atan",
                           "Asinh",
                           "Sinh",
                           "Cosh",
                           "LogSoftmax",
                           "ReduceL2",
                           "ReduceLogSumExp",
                           "ReduceMax",
                           "ReduceMin",
                           "ReduceProd",
                           "LpNormalization"}) {
    expect_operator(type, {2, 3}, {}, {}, 20, {.low = -2, .high = 2});
  }
  for (const char* type : {"Asin", "Acos", "Atanh", "Tan"})
    expect_operator(type, {7}, {}, {}, 20, {.low = -0.9F, .high = 0.9F});
  for (const char* type : {"Floor", "Ceil", "Round"})
    expect_operator(type, {7}, {}, {}, 20, {-9, 9, 67, false});
  expect_operator("Pow", {2, 3}, {{3}}, {}, 20, {.low = 0.5F, .high = 3});
  expect_operator("PRelu", {2, 3}, {{3}});
}

TEST(Operators, NormalizationsAndContractions) {
  expect_operator("LayerNormalization", {2, 3, 4}, {{4}, {4}});
  expect_operator("InstanceNormalization", {1, 2, 3, 3}, {{2}, {2}});
  expect_operator("GroupNormalization", {1, 4, 3}, {{4}, {4}}, {{"num_groups", 2}}, 21);
  expect_operator("LRN", {1, 5, 2, 2}, {}, {{"size", 3}, {"alpha", 0.5F}});
  for (const char* equation : {"abc,cd->abd", "abc,cd->da", "...c,cd", "abc,de->e"})
    expect_operator("Einsum", {2, 3, 4}, {{4, 5}}, {{"equation", equation}});
}

TEST(Operators, APowerAboveOneIsFlatAtZero) {
  ModelMaker maker;
  const std::string base = maker.node("Mul", {maker.input({4}), maker.constant({4}, {0, 1, 0, 2})});
  expect_engines_agree(maker.finish({maker.node("Pow", {base, maker.constant({}, {1.625F})})}),
                       {.low = 0.5F, .high = 2});
}

// ONNX says so only from opset 11 on, but ONNX Runtime, which confirms findings, does so before.
TEST(Operators, OneHotCountsFromTheEnd) {
  for (const int opset : {9, 11}) {
    ModelMaker maker(opset);
    const std::string hot = maker.node(
        "OneHot", {maker.integers({-1, 2, -3}), maker.constant({}, {3}), maker.constant({2}, {1, 5})});
    expect_engines_agree(maker.finish({maker.node("Mul", {maker.input({3, 3}), hot})}));
  }
}

TEST(Operators, ScatterTakesIndicesThatDependOnTheInput) {
  for (const char* reduction : {"none", "add"}) {
    ModelMaker maker;
    const std::string x = maker.input({3, 4});
    const std::string best = maker.node("ArgMax", {x}, {{"axis", 1}});
    const std::string indices =
        maker.node("Concat", {best, maker.node("Sub", {maker.integers({-1}), best})}, {{"axis", 1}});
    expect_engines_agree(maker.finish({maker.node("ScatterElements", {x, indices, maker.weights({3, 2})},
                                                  {{"axis", 1}, {"reduction", reduction}})}));
  }
}

TEST(Operators, AMaskKeepsWhatIsNotFiniteOut) {
  ModelMaker maker;
  const std::string x = maker.input({2, 4});
  const std::string positive = maker.node("Greater", {x, maker.constant({}, {0})});
  const std::string scores = maker.node("Where", {positive, x, maker.constant({}, {-INFINITY})});
  const std::string open = maker.node("Concat", {scores, maker.weights({2, 1})}, {{"axis", 1}});
  const std::string masked = maker.node("Add", {x, maker.constant({4}, {0, -INFINITY, 0, -3e38F})});
  expect_engines_agree(maker.finish({maker.node("Softmax", {open}), maker.node("Softmax", {masked})}));
}

TEST(Operators, UpsamplingFollowsItsOpset) {
  for (const char* mode : {"nearest", "linear"}) {
    expect_operator("Upsample", {1, 2, 3, 3}, {},
                    {{"mode", mode}, {"scales", std::vector<float>{1, 1, 2, 3}}}, 7);
    for (const int opset : {9, 10, 13}) {
      ModelMaker maker(opset);
      std::vector<std::string> inputs = {maker.input({1, 2, 5, 3}),
                                         maker.constant({4}, {1, 1, opset == 9 ? 1.5F : 0.6F, 2.5F})};
      if (opset > 10) inputs.insert(inputs.begin() + 1, "");
      expect_engines_agree(
          maker.finish({maker.node(opset == 9 ? "Upsample" : "Resize", inputs, {{"mode", mode}})}));
    }
  }
  expect_operator(
      "ConvTranspose", {1, 4, 3, 2}, {{4, 3, 3, 2}, {6}},
      {{"group", 2}, {"strides", Shape{2, 3}}, {"pads", Shape{1, 0, 0, 1}}, {"output_padding", Shape{1, 2}}});
  expect_operator("ConvTranspose", {1, 1, 3}, {{1, 1, 1}},
                  {{"auto_pad", "SAME_UPPER"}, {"strides", Shape{2}}});
  expect_operator("Conv", {1, 2, 3, 4, 3}, {{3, 2, 2, 2, 2}, {3}}, {{"pads", Shape{1, 0, 0, 0, 1, 0}}});
}

TEST(Operators, ArithmeticBroadcasts) {
  for (const char* type : {"Add", "Sub", "Mul", "Div", "Max", "Min"}) {
    expect_operator(type, {2, 1, 4}, {{3, 1}});
    ModelMaker maker;
    const std::string left = maker.input({3, 1});
    const std::string right = maker.input({2, 1, 4});
    expect_engines_agree(
        maker.finish({maker.node(type, {left, right}), maker.node(type, {maker.weights({4}), left}),
                      maker.node(type, {right, right})}),
        {.low = 0.5F, .high = 2});
  }
  expect_operator("Sum", {4}, {{4}, {2, 1}});
}

TEST(Operators, MatrixProducts) {
  expect_operator("Gemm", {1, 13}, {{13, 50}, {50}});
  expect_operator("Gemm", {5, 3}, {{7, 5}, {3, 1}},
                  {{"transA", 1}, {"transB", 1}, {"alpha", 0.5F}, {"beta", 2.0F}});
  expect_operator("MatMul", {2, 3, 4}, {{4, 5}});
  expect_operator("MatMul", {4}, {{4, 1}});
  expect_operator("MatMul", {3, 4}, {{4}});
  expect_operator("MatMul", {4}, {{2, 4, 3}});
  for (const Shape& shape : {Shape{4}, Shape{4, 4}, Shape{2, 4, 3}}) {
    ModelMaker maker;
    expect_engines_agree(maker.finish({maker.node("MatMul", {maker.weights({4, 4}), maker.input(shape)})}));
  }
  ModelMaker computed;
  expect_engines_agree(
      computed.finish({computed.node("MatMul", {computed.input({2, 1, 3, 4}), computed.input({5, 4, 2})})}));
}

TEST(Operators, ALayerOfNearlyAllZeros) {
  ModelMaker maker;
  std::vector<float> weights(size_t{30} * 20, 0);
  for (size_t i = 0; i < weights.size(); i += 23) weights[i] = static_cast<float>(i % 7) - 3;
  const std::string product =
      maker.node("Gemm", {maker.input({2, 30}), maker.constant({30, 20}, weights), maker.weights({20})});
  expect_engines_agree(maker.finish({maker.node("Relu", {product})}));
}

TEST(Operators, Convolutions) {
  expect_operator("Conv", {1, 3, 7, 6}, {{8, 3, 3, 3}, {8}},
                  {{"pads", Shape{1, 1, 1, 1}}, {"strides", Shape{2, 2}}});
  expect_operator("Conv", {2, 4, 6, 7}, {{6, 2, 2, 3}},
                  {{"pads", Shape{0, 2, 1, 0}}, {"dilations", Shape{2, 1}}, {"group", 2}});
  expect_operator("Conv", {1, 2, 5, 5}, {{3, 2, 1, 1}}, {{"strides", Shape{2, 3}}});
  expect_operator("Conv", {1, 2, 3, 3}, {{14, 2, 3, 3}});
  expect_operator("Conv", {1, 2, 9}, {{3, 2, 4}}, {{"pads", Shape{2, 1}}});
  for (const char* mode : {"SAME_UPPER", "SAME_LOWER", "VALID"}) {
    expect_operator("Conv", {1, 1, 6, 7}, {{2, 1, 3, 4}}, {{"auto_pad", mode}, {"strides", Shape{2, 2}}});
  }
}

TEST(Operators, Pools) {
  const Attributes overhanging = {{"kernel_shape", Shape{3, 2}}, {"strides", Shape{2, 2}}, {"ceil_mode", 1}};
  expect_operator("MaxPool", {1, 2, 6, 5}, {}, overhanging, 17, {.low = -2, .high = -1});
  expect_operator("AveragePool", {1, 2, 6, 5}, {}, overhanging);
  expect_operator("MaxPool", {1, 2, 7}, {}, {{"kernel_shape", Shape{2}}, {"dilations", Shape{2}}});
  // Windows that overlap along one axis, and leave gaps and a rest along the other.
  expect_operator("MaxPool", {2, 3, 8, 9}, {},
                  {{"kernel_shape", Shape{3, 2}}, {"strides", Shape{1, 3}}, {"dilations", Shape{2, 1}}});
  for (const int counted : {0, 1}) {
    expect_operator(
        "AveragePool", {2, 2, 5, 5}, {},
        {{"kernel_shape", Shape{3, 3}}, {"pads", Shape{1, 0, 2, 1}}, {"count_include_pad", counted}});
  }
  expect_operator("GlobalAveragePool", {1, 3, 4, 2});
}

TEST(Operators, ReductionsFollowTheirOpset) {
  expect_operator("Softmax", {2, 3, 4}, {}, {}, 9);
  expect_operator("Softmax", {2, 3, 4}, {}, {{"axis", 1}}, 13);
  expect_operator("Softmax", {1, 5}, {}, {}, 13, {.low = -500, .high = 500, .differentiable = false});
  expect_operator("ReduceMean", {1, 3, 4});
  expect_operator("ReduceSum", {2, 3, 4}, {}, {{"axes", Shape{0, -1}}, {"keepdims", 0}}, 11);
  expect_movement("ReduceSum", {2, 3, 4}, {{1}});
}

TEST(Operators, Movements) {
  expect_movement("Reshape", {2, 3, 4}, {{0, -1, 2}});
  expect_movement("Flatten", {2, 3, 4}, {}, {{"axis", -2}});
  expect_movement("Transpose", {2, 3, 4}, {});
  expect_movement("Squeeze", {1, 3, 1}, {{-1}});
  expect_movement("Unsqueeze", {2, 3}, {{0, -2}});
  expect_movement("Expand", {3, 1, 2}, {{2, 1, 4, 1}});
  expect_movement("Slice", {4, 6}, {{1, -1}, {INT64_MAX, INT64_MIN}, {0, 1}, {2, -2}});
  expect_movement("Gather", {3, 4}, {{3, -1, 0}}, {{"axis", 1}});
  expect_movement("Pad", {3, 4}, {{1, -1, 0, 2}});
  ModelMaker maker;
  const std::vector<std::string> parts =
      maker.nodes("Split", {maker.input({2, 5}), maker.integers({2, 3})}, {{"axis", 1}}, 2);
  expect_engines_agree(
      maker.finish({maker.node("Concat", {parts[1], maker.weights({2, 1}), parts[0]}, {{"axis", -1}})}));
}

TEST(Operators, ShapesComputedInTheGraph) {
  ModelMaker maker;
  const std::string x = maker.input({-1, 3, 4});
  const std::string batch = maker.node("Gather", {maker.node("Shape", {x}), maker.integers({0})});
  const std::string width =
      maker.node("Div", {maker.node("Constant", {}, {{"value_ints", Shape{25}}}), maker.integers({2})});
  const std::string shape = maker.node("Concat", {batch, width}, {{"axis", 0}});
  expect_engines_agree(maker.finish(
      {maker.node("Add", {maker.node("Reshape", {x, shape}), maker.node("ConstantOfShape", {shape})})}));
}

TEST(Operators, AChannelsLastBinarizedBlock) {
  ModelMaker maker;
  std::string x = maker.node("Transpose", {maker.input({1, 8, 8, 3})}, {{"perm", Shape{0, 3, 1, 2}}});
  x = maker.node("MaxPool", {maker.node("Conv", {x, maker.weights({4, 3, 3, 3})})},
                 {{"kernel_shape", Shape{2, 2}}});
  x = maker.node("BatchNormalization",
                 {x, maker.weights({4}), maker.weights({4}), maker.weights({4}), maker.weights({4}, 0, 1)},
                 {{"epsilon", 0.1F}});
  x = maker.node("Sign", {maker.node("Transpose", {x}, {{"perm", Shape{0, 2, 3, 1}}})});
  x = maker.node("Sign", {maker.node("Add", {x, maker.constant({}, {0.1F})})});
  expect_engines_agree(
      maker.finish({maker.node("MatMul", {maker.node("Flatten", {x}), maker.weights({100, 5})})}),
      {.differentiable = false});
}

TEST(Operators, GatesAndNormalizationsAsWholeLayers) {
  expect_operator("Gelu", {40}, {}, {{"approximate", std::string("tanh")}}, 20, {.low = -6, .high = 6});
  expect_operator("Swish", {40}, {}, {}, 24, {.low = -6, .high = 6});
  expect_operator("LayerNormalization", {2, 3, 5}, {{3, 5}, {5}}, {{"axis", 1}});
}

TEST(Operators, AttentionWithABiasForEachWindow) {
  ModelMaker maker;
  const std::string x = maker.input({4, 2, 5, 3});
  std::string scores = maker.node("MatMul", {x, maker.node("Transpose", {x}, {{"perm", Shape{0, 1, 3, 2}}})});
  scores = maker.node(
      "Add", {maker.node("Reshape", {scores, maker.integers({2, 2, 2, 5, 5})}), maker.weights({2, 1, 5, 5})});
  scores = maker.node("Reshape", {scores, maker.integers({4, 2, 5, 5})});
  expect_engines_agree(maker.finish({maker.node("MatMul", {maker.node("Softmax", {scores}), x})}));
}

TEST(Operators, AnAttentionRowThatIsAllMaskedKeepsTheOthersGradients) {
  ModelMaker maker;
  const std::string x = maker.input({2, 2});
  const std::string mask = maker.constant({2, 2}, {-INFINITY, -INFINITY, 0, 0});
  const std::string weights = maker.node("Softmax", {maker.node("Add", {x, mask})});
  const std::string safe =
      maker.node("Where", {maker.node("IsNaN", {weights}), maker.constant({}, {0}), weights});
  expect_engines_agree(maker.finish({maker.node("MatMul", {safe, x})}));
}

TEST(Operators, LookupsInConstantAndComputedTables) {
  for (const bool computed : {false, true}) {
    ModelMaker maker;
    const std::string x = maker.input({6, 2});
    const std::string indices =
        maker.node("Cast", {maker.node("Mul", {x, maker.constant({}, {5.9F})})}, {{"to", 7}});
    expect_engines_agree(
        maker.finish({maker.node("Gather", {computed ? x : maker.weights({6, 3}), indices})}),
        {.differentiable = computed});
  }
}

TEST(Operators, TopKPassesTheGradientToWhatItKeeps) {
  for (const int largest : {0, 1}) {
    ModelMaker maker;
    expect_engines_agree(maker.finish({maker.nodes("TopK", {maker.input({3, 7, 2}), maker.integers({3})},
                                                   {{"axis", 1}, {"largest", largest}}, 2)[0]}));
  }
}

TEST(Operators, GridSampleHasGradientsForTheImageAndTheGrid) {
  for (const char* padding : {"zeros", "border", "reflection"}) {
    for (const int corners : {0, 1}) {
      SCOPED_TRACE(padding + std::to_string(corners));
      ModelMaker maker;
      const std::string x = maker.input({2, 2, 3, 2});
      expect_engines_agree(
          maker.finish({maker.node("GridSample", {x, x},
                                   {{"padding_mode", std::string(padding)}, {"align_corners", corners}})}),
          {.low = -1.6F, .high = 1.6F});
    }
  }
}

TEST(Operators, FourierTransforms) {
  expect_operator("DFT", {1, 6, 1}, {}, {{"onesided", 1}});
  expect_operator("DFT", {2, 5, 2}, {}, {{"inverse", 1}});
  ModelMaker maker;
  const std::string step = maker.node("Squeeze", {maker.integers({3})});
  expect_engines_agree(
      maker.finish({maker.node("STFT", {maker.input({1, 20, 1}), step, maker.weights({8})})}));
}

TEST(Operators, TheScoresThatSurviveSuppressionHaveGradients) {
  ModelMaker maker;
  const std::string scores = maker.input({1, 1, 12});
  const std::string kept =
      maker.node("NonMaxSuppression",
                 {maker.weights({1, 12, 4}), scores, maker.integers({3}), maker.constant({1}, {0.1F})});
  expect_engines_agree(maker.finish({maker.node("GatherND", {scores, kept})}));
}

}  // namespace
}  // namespace harrow::testing
