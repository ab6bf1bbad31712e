#include "model/layers.h"

#include <cmath>

#include "model/kinks.h"
#include "model/model.h"
#include "model/neurons.h"
#include "testing/model_maker.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

using Function = op::Unary::Kind;

class Layers : public ::testing::Test {
 protected:
  std::string with(const char* type, const std::string& from, float number) {
    return maker.node(type, {from, maker.constant({}, {number})});
  }
  std::string times(const std::string& left, const std::string& right) {
    return maker.node("Mul", {left, right});
  }

  /// The nodes of the graph that ends in `output`, but for its input and the reshapes.
  std::vector<Node> nodes_to(const std::string& output) {
    std::vector<Node> nodes = parse_model(maker.finish({output}), "m").graph.value().nodes;
    std::erase_if(
        nodes, [](const Node& node) { return node.operands.empty() || node.as<op::Reshape>() != nullptr; });
    return nodes;
  }

  void expect_only(Function function, const std::string& output) {
    const std::vector<Node> nodes = nodes_to(output);
    ASSERT_EQ(nodes.size(), 1);
    EXPECT_EQ(std::get<op::Unary>(nodes[0].operation).kind, function);
  }

  ModelMaker maker;
  std::string x = maker.input({2, 4, 4});
};

TEST_F(Layers, SwishIsKnown) {
  expect_only(Function::kSwish, times(maker.node("Sigmoid", {x}), x));
}

TEST_F(Layers, HardSwishIsKnownAsRelu6) {
  const std::string six =
      maker.node("Clip", {with("Add", x, 3), maker.constant({}, {0}), maker.constant({}, {6})});
  expect_only(Function::kHardSwish, with("Div", times(x, six), 6));
}

TEST_F(Layers, GeluIsKnownWithItsHalfLast) {
  const std::string gate = with("Add", maker.node("Erf", {with("Div", x, std::sqrt(2.0F))}), 1);
  expect_only(Function::kGelu, with("Mul", times(x, gate), 0.5F));
}

TEST_F(Layers, GeluIsKnownByItsTanhWithItsHalfFirst) {
  const std::string cubic = maker.node("Add", {x, with("Mul", with("Pow", x, 3), 0.044715F)});
  const std::string gate = with("Add", maker.node("Tanh", {with("Mul", cubic, 0.7978846F)}), 1);
  expect_only(Function::kTanhGelu, times(with("Mul", x, 0.5F), gate));
}

TEST_F(Layers, AGateThatIsOnlyNearlyOneStaysAsItIs) {
  EXPECT_EQ(nodes_to(times(x, maker.node("Sigmoid", {with("Mul", x, 1.702F)}))).size(), 3);
}

TEST_F(Layers, ANormalizationThatIsSpelledOutIsOneNode) {
  const auto mean = [&](const std::string& of) {
    return maker.node("ReduceMean", {of}, {{"axes", Shape{-1}}});
  };
  const std::string centred = maker.node("Sub", {x, mean(x)});
  const std::string deviation = maker.node("Sqrt", {with("Add", mean(with("Pow", centred, 2)), 1e-3F)});
  const std::vector<Node> nodes =
      nodes_to(times(maker.node("Div", {centred, deviation}), maker.weights({4})));
  ASSERT_EQ(nodes.size(), 1);
  EXPECT_FLOAT_EQ(std::get<op::Normalize>(nodes[0].operation).epsilon, 1e-3F);
}

TEST_F(Layers, AttentionTakesItsFactorsAndItsBias) {
  const std::string scores = with("Div", maker.node("MatMul", {with("Mul", x, 3), x}), 2);
  const std::string weights = maker.node("Softmax", {maker.node("Add", {scores, maker.weights({4, 4})})});
  const std::vector<Node> nodes = nodes_to(maker.node("MatMul", {weights, x}));
  ASSERT_EQ(nodes.size(), 1);
  const auto& attention = std::get<op::Attention>(nodes[0].operation);
  EXPECT_EQ(std::pair(attention.scale, attention.bias_shape), std::pair(1.5F, Shape{1, 4, 4}));
}

TEST(Attention, LosesItsGuardAgainstNanUnlessAMaskCouldMakeOne) {
  for (const float mask : {-1e30F, -INFINITY}) {
    ModelMaker maker;
    const std::string x = maker.input({1, 2, 2});
    const std::string scores =
        maker.node("Add", {maker.node("MatMul", {x, x}), maker.constant({2, 1}, {0, mask})});
    const std::string weights = maker.node("Softmax", {scores});
    const std::string guarded =
        maker.node("Where", {maker.node("IsNaN", {weights}), maker.constant({}, {0}), weights});
    const Graph graph = parse_model(maker.finish({maker.node("MatMul", {guarded, x})}), "m").graph.value();
    EXPECT_EQ(std::ranges::any_of(graph.nodes, &Node::as<op::Attention>), std::isfinite(mask));
  }
}

TEST_F(Layers, ExpandingThemKeepsKinksNeuronsAndArithmetic) {
  std::string y = maker.node("Relu", {maker.node("MatMul", {x, maker.weights({4, 4})})});
  y = maker.node("LayerNormalization", {y, maker.weights({4})});
  y = maker.node("MatMul", {maker.node("Softmax", {maker.node("MatMul", {y, y})}), y});
  const Graph graph = parse_model(maker.finish({maker.node("Softmax", {y})}), "m").graph.value();
  const Graph expanded = expand_layers(graph);
  EXPECT_GT(expanded.nodes.size(), graph.nodes.size() + 10);
  EXPECT_EQ(std::pair(kinks_of(graph).size(), kinks_of(expanded).size()), (std::pair<size_t, size_t>(2, 2)));
  EXPECT_EQ(layer_widths(expanded), layer_widths(graph));
  EXPECT_EQ(expanded.multiply_adds(), graph.multiply_adds());
}

TEST(Structure, NoConstantAndNoIndexGrowsWithAValue) {
  ModelMaker maker;
  std::string x = maker.node("Mul", {maker.input({1, 3, 64, 64}), maker.weights({3, 1, 1})});
  x = maker.node("Mul", {x, maker.node("GlobalAveragePool", {x})});
  x = maker.node("Pad", {x, maker.integers({0, 0, 1, 0, 0, 0, 2, 3})});
  x = maker.node("Slice",
                 {x, maker.integers({1}), maker.integers({60}), maker.integers({3}), maker.integers({2})});
  x = maker.node("Max", {maker.node("Concat", {x, x}, {{"axis", 1}}), maker.constant({}, {1})});
  for (const Graph graph = parse_model(maker.finish({x}), "m").graph.value();
       const Node& node : graph.nodes) {
    EXPECT_EQ(node.as<op::Gather>(), nullptr);
    EXPECT_LE(node.as<op::Literal>() != nullptr ? node.size() : 0, 1);
    EXPECT_LE(node.as<op::Affine>() != nullptr ? node.as<op::Affine>()->scale->size() : 0, 3);
  }
}

}  // namespace
}  // namespace harrow::testing
