#include <fmt/format.h>

#include "region/box.h"
#include "spec/implied_bounds.h"
#include "spec/vnnlib.h"
#include "support/random.h"
#include "testing/model_maker.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

/// The share of random positions whose points meet the whole spec.
double share_met(const Spec& spec, ElementType type) {
  constexpr int kTrials = 400;
  const Box box = box_of(spec);
  const std::vector<ElementType> types(spec.inputs, type);
  Random random(1);
  int met = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<float> position(spec.inputs);
    for (float& place : position) place = std::clamp(random.uniform(-0.2F, 1.2F), 0.0F, 1.0F);
    met += judge(spec.formula, {exact_point_in(box, position, types), {}, types}).holds ? 1 : 0;
  }
  return static_cast<double>(met) / kTrials;
}

TEST(InputConstraints, EveryPositionMeetsThoseThatTheBoundsLeaveRoomFor) {
  for (const char* constraint :
       {"(== X_0 X_1)", "(and (<= X_0 X_1) (<= X_2 9) (>= X_0 X_1))",
        "(and (= X_0 X_1) (= X_1 X_2) (= X_0 X_2))", "(= (+ X_0 X_1) 1)", "(= (* 4 X_2) 1)",
        "(<= -0.001 (- X_0 X_2) 0.001)", "(< (- X_1 0.01) X_0 (+ X_1 0.01))"}) {
    for (const ElementType type : {ElementType::kFloat32, ElementType::kFloat64}) {
      EXPECT_EQ(share_met(parse_vnnlib(box_spec(3, 0, 0, 1, constraint), "p"), type), 1) << constraint;
    }
  }
}

TEST(InputConstraints, ASystemIsSolvedWhereItsBoundsAllow) {
  const Spec spec = parse_vnnlib(box_spec(3, 0, 0, 1, "(and (= (+ X_0 X_1 X_2) 1) (= X_0 (* 3 X_1)))"), "p");
  EXPECT_GT(share_met(spec, ElementType::kFloat32), 0.25);
  EXPECT_TRUE(std::ranges::any_of(box_of(spec).constraints.all, &InputConstraint::may_break));
}

TEST(InputConstraints, LongChainsDoNotFillIn) {
  constexpr int kInputs = 2000;
  for (const double width : {0.0, 0.01}) {
    std::string chain = "(and";
    for (int i = 1; i < kInputs; ++i)
      chain += fmt::format(" (<= {} (- X_{} X_{}) {})", -width, i, i - 1, width);
    const Spec spec = parse_vnnlib(box_spec(kInputs, 0, 0, 1, chain + ")"), "p");
    const Box box = box_of(spec);
    EXPECT_GT(box.constraints.all.size(), width == 0 ? kInputs - 2 : 0.9 * kInputs);
    for (const InputConstraint& constraint : box.constraints.all)
      ASSERT_LE(constraint.sources.size(), width == 0 ? 1 : 32);
  }
}

TEST(InputConstraints, AWideBandStaysAComparison) {
  const Spec spec = parse_vnnlib(box_spec(2, 0, 0, 1, "(<= -0.5 (- X_0 X_1) 0.5)"), "p");
  EXPECT_THAT(box_of(spec).constraints.all, ::testing::IsEmpty());
}

TEST(ImpliedBounds, FollowFromConstraintsBetweenInputs) {
  const auto ranges = [](const std::string& constraints) {
    return sparse_hull(
        parse_vnnlib(fmt::format("(declare-const X_0 Real)(declare-const X_1 Real)(declare-const X_2 Real)"
                                 "(assert (<= 0 X_0 1))(assert {})",
                                 constraints),
                     "p")
            .formula);
  };
  EXPECT_EQ(ranges("(and (= X_2 (* -2 X_1)) (<= -0.25 (- X_1 X_0) 0.5))")[2], (Bound{2, false, -3, 0.5}));
  EXPECT_EQ(ranges("(and (= X_1 X_0) (or (= X_2 X_1) (= X_2 (+ X_0 4))))")[2], (Bound{2, false, 0, 5}));
  EXPECT_THAT([&] { ranges("(and (= X_1 X_0) (>= X_2 X_1))"); }, rejects_with("X_2 has no upper bound"));
}

TEST(ImpliedBounds, RunAlongAChainInEitherDirection) {
  std::string text;
  std::string chain;
  for (int i = 0; i < 200; ++i) {
    text += fmt::format("(declare-const X_{} Real)", i);
    chain += fmt::format(" X_{}", i);
  }
  EXPECT_THAT(box_of(parse_vnnlib(text + "(assert (<= 0" + chain + " 1))", "p")).upper, ::testing::Each(1));
}

TEST(ImpliedBounds, AreNoPinsThatTheNearestValueWouldMeet) {
  const Spec spec = parse_vnnlib(
      "(declare-const X_0 Real)(declare-const X_1 Real)(assert (<= 0 X_0 0.7))(assert (<= 0.7 X_1 X_0))",
      "p");
  EXPECT_FALSE(judge(spec.formula, {std::vector<double>{0.7F, 0.7F}, {}}).holds);
}

}  // namespace
}  // namespace harrow::testing
