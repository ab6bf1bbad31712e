#include <gtest/gtest.h>

#include "engine/agreement.h"
#include "testing/model_maker.h"

namespace harrow::testing {
namespace {

constexpr std::int64_t kSide = 4;

/// A node that keeps the shape [1,4,4,4], so that any values can be combined.
std::string random_node(ModelMaker& maker, const std::string& x, const std::string& other, Random& random) {
  const Attributes window = {{"kernel_shape", Shape{3, 2}}, {"pads", Shape{1, 0, 1, 1}}};
  switch (random.below(14)) {
    case 0:
      return maker.node("Conv", {x, maker.weights({kSide, kSide, 3, 2}, -0.4F, 0.4F), maker.weights({kSide})},
                        window);
    case 1: return maker.node("Conv", {x, maker.weights({kSide, 1, 1, 1})}, {{"group", int{kSide}}});
    case 2: return maker.node("MatMul", {x, maker.weights({kSide, kSide})});
    case 3: return maker.node("AveragePool", {x}, window);
    case 4:
      return maker.node("Transpose", {x},
                        {{"perm", random.chance(0.5F) ? Shape{0, 2, 3, 1} : Shape{0, 3, 1, 2}}});
    case 5: return maker.node("Add", {x, other});
    case 6: return maker.node("Mul", {x, maker.node("Tanh", {other})});
    case 7:
      return maker.node("Mul", {x, maker.weights(random.chance(0.5F) ? Shape{kSide, 1, 1} : Shape{kSide})});
    case 8:
      return maker.node("Sub", {x, maker.weights(random.chance(0.5F) ? Shape{kSide, 1, 1} : Shape{kSide})});
    case 9:
      return maker.node("Gather", {x, maker.integers({2, 0, 2, 1})},
                        {{"axis", 1 + static_cast<int>(random.below(3))}});
    case 10: return maker.node("MatMul", {maker.node("Softmax", {x}), other});
    case 11:
      return maker.node(
          "Relu", {maker.node("Add", {maker.node("MatMul", {x, maker.weights({kSide, kSide})}), other})});
    default: return maker.node("Relu", {x});
  }
}

// Fusing, folding and sharing of values all depend on who else reads a value, which only random wiring
// covers.
TEST(RandomGraphs, EnginesAgree) {
  for (std::uint64_t seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    ModelMaker maker(17, seed);
    std::vector<std::string> values = {maker.input({1, kSide, kSide, kSide})};
    const auto any_value = [&] { return values[random.below(values.size())]; };
    for (size_t nodes = 2 + random.below(10); nodes > 0; --nodes) {
      const std::string x = random.chance(0.75F) ? values.back() : any_value();
      values.push_back(random_node(maker, x, any_value(), random));
    }
    expect_engines_agree(maker.finish({maker.node("Add", {values.back(), any_value()})}));
  }
}

}  // namespace
}  // namespace harrow::testing
