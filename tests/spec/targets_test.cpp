#include "spec/targets.h"

#include <gmock/gmock.h>

#include "spec/judge.h"
#include "spec/vnnlib.h"
#include "support/random.h"
#include "testing/model_maker.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

Spec with_unsafe(const std::string& formula) {
  return parse_vnnlib(box_spec(1, 4, 0, 1, formula), "p");
}

TEST(Label, IsTheOutputThatAllDisjunctsOvertake) {
  EXPECT_EQ(label_of(with_unsafe("(or (and (>= Y_0 Y_2)) (<= Y_2 Y_3))")), 2);
  EXPECT_EQ(label_of(with_unsafe("(> Y_0 Y_1)")), 1);
  for (const char* other : {"(or (>= Y_0 Y_1) (>= Y_0 Y_2))", "(and (>= Y_0 Y_2) (>= Y_1 Y_2))",
                            "(>= Y_0 (+ Y_1 1))", "(>= Y_0 X_0)", "(>= Y_0 (* 2 Y_1))"})
    EXPECT_EQ(label_of(with_unsafe(other)), std::nullopt) << other;
}

TEST(Targets, AClassIsReachedWhereItAloneWinsAndTheSpecForbidsIt) {
  const TargetedSpec targeted = target_classes(with_unsafe("(or (>= Y_3 Y_2) (>= Y_0 Y_2))"), {.all = true});
  ASSERT_THAT(targeted.targets, ::testing::ElementsAre(0, 3));
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<double> y(4);
    std::ranges::generate(y, [&] { return random.below(4); });
    const double best = std::ranges::max(y);
    EXPECT_EQ(judge(targeted.spec.formula, {std::array{0.5}, y}).holds,
              std::ranges::count(y, best) == 1 && (y[0] == best || y[3] == best));
  }
}

TEST(Targets, DisjunctsKeepTheirOwnBounds) {
  const Spec spec = with_unsafe("(or (and (<= X_0 0.2) (>= Y_0 1)) (and (>= X_0 0.8) (>= Y_1 1)))");
  const TargetedSpec targeted = target_disjuncts(spec, Selection::parse("2", 1));
  const std::vector<double> y(4, 1);
  EXPECT_TRUE(judge(targeted.spec.formula, {std::array{0.9}, y}).holds);
  EXPECT_FALSE(judge(targeted.spec.formula, {std::array{0.1}, y}).holds);
  EXPECT_THAT([&] { target_disjuncts(spec, Selection::parse("1,3", 1)); }, rejects_with("only 2"));
  EXPECT_THAT([&] { target_classes(spec, {.all = true}); }, rejects_with("try --disjuncts"));
}

TEST(Selection, HasOneSpelling) {
  EXPECT_EQ(Selection::parse(" 7, 2 ,7", 0).text(), "2,7");
  EXPECT_EQ(Selection::parse("ALL", 0).text(), "all");
  EXPECT_THAT([] { Selection::parse("0", 1); }, rejects_with("numbers from 1"));
}

}  // namespace
}  // namespace harrow::testing
