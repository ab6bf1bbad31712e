#include "spec/vnnlib.h"

#include <ranges>

#include "region/box.h"
#include "spec/describe.h"
#include "spec/implied_bounds.h"
#include "spec/judge.h"
#include "testing/model_maker.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

/// Two inputs in [0, 1] on lines 1 and 2, two outputs, and `unsafe` on line 5.
Spec spec_of(const std::string& unsafe) {
  return parse_vnnlib(box_spec(2, 2, 0, 1, unsafe), "p.vnnlib");
}

Judgement judged(const std::string& unsafe, std::vector<double> outputs,
                 std::vector<double> inputs = {0.5, 0.5}) {
  return judge(spec_of(unsafe).formula, {inputs, outputs});
}

TEST(Vnnlib, ReadsNumbersAndBoundsInEveryForm) {
  const Spec spec = parse_vnnlib(
      "; a comment with ( in it\n(set-logic QF_LRA)(declare-fun X_0 () Real)(declare-const X_1 Real)"
      "(assert(<= (- 2.5e-1) X_0 2))(assert (>= 1.5 X_0))(assert (= X_1 (* 2 (+ 1 1))))(check-sat)",
      "p");
  EXPECT_THAT(box_of(spec).lower, ::testing::ElementsAre(-0.25, 4));
  EXPECT_THAT(box_of(spec).upper, ::testing::ElementsAre(1.5, 4));
  EXPECT_EQ(spec.outputs, 0);
}

TEST(Vnnlib, OtherSpellingsAreTheSameVariables) {
  for (const auto& [first, second, output] : {std::tuple("x_0", "x_1", "y_0"),
                                              {"X0", "X1", "Y0"},
                                              {"X_0_0", "X_0_1", "Y_0_0"},
                                              {"X[0]", "X[1]", "Y[0]"},
                                              {"input_0", "input_1", "y"},
                                              {"|x_0|", "|x_1|", "out_0"}}) {
    const Spec spec = parse_vnnlib(
        fmt::format(
            "(set-info :source |a (b|)(set-option :x true)(declare-fun {1} () Int)(declare-const {0} Real)"
            "(declare-const {2} Real)(assert (and (= {0} 1) (< 1 {1} 3.5) (>= {2} (to_real {1}))))(get-value "
            "({0}))",
            first, second, output),
        "p");
    EXPECT_THAT(box_of(spec).lower, ::testing::ElementsAre(1, 2)) << first;
    EXPECT_THAT(box_of(spec).upper, ::testing::ElementsAre(1, 3)) << first;
    EXPECT_THAT(spec.whole_inputs, ::testing::ElementsAre(1)) << first;
    EXPECT_EQ(spec.outputs, 1);
  }
}

TEST(Vnnlib, ADistanceBoundsAnInputInOneBoxAndADefinitionNamesIt) {
  const Spec spec = parse_vnnlib(
      "(declare-const X_0 Real)(define-fun |my age| () Real X_0)(assert (<= (abs (- |my age| 5)) 2))", "p");
  EXPECT_EQ(Disjuncts(spec.formula).count(), 1);
  EXPECT_THAT(box_of(spec).lower, ::testing::ElementsAre(3));
  EXPECT_THAT(box_of(spec).upper, ::testing::ElementsAre(7));
  EXPECT_EQ(spec.input_names.at(0), "my age");
}

TEST(Vnnlib, WhatWouldGrowWithoutEndIsRefused) {
  std::string doubled = "(>= a 0)";
  std::string distance;
  for (int i = 0; i < 60; ++i) {
    doubled = fmt::format("(let ((a (+ a a))) {})", doubled);
    distance += " (abs Y_0)";
  }
  EXPECT_THAT([&] { spec_of("(let ((a Y_0)) " + doubled + ")"); }, rejects_with("p.vnnlib:5: written out"));
  EXPECT_THAT([&] { spec_of("(<= (+" + distance + ") 1)"); }, rejects_with("too many cases"));
  EXPECT_THAT([&] { spec_of("(or (is_int X_0) (>= Y_0 0))"); }, rejects_with("is_int"));
}

TEST(Vnnlib, NamesWithAnIndexForEachAxisCountInRowMajorOrder) {
  const auto parse = [](const std::string& inputs) {
    std::string text = "(declare-fun fc_2_1 () Real)(declare-fun fc_2_0 () Real)";
    for (const auto name : std::views::split(inputs, ' '))
      text += "(declare-const " + std::string(name.begin(), name.end()) + " Real)";
    return parse_vnnlib(text + "(assert (and (= X_0-0 1) (= X_0-1 2) (= X_1-0 3) (= X_1-1 4) (>= fc_2_1 0)))",
                        "p");
  };
  const Spec spec = parse("X_1-0 X_0-0 X_1-1 X_0-1");
  EXPECT_THAT(box_of(spec).lower, ::testing::ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(spec.formula.comparisons.at(0).terms, ::testing::ElementsAre(Term{true, false, 1, 1}));
  EXPECT_THAT([&] { parse("X_0-0 X_1-1 X_0-1"); }, rejects_with("one tensor of shape [2,2]"));
  EXPECT_THAT([&] { parse("X_0-0 other_0"); }, rejects_with("no variable's name"));
}

TEST(Vnnlib, ATieMeetsOnlyAClosedComparison) {
  EXPECT_TRUE(judged("(>= Y_0 Y_1)", {-0.0, 0}).holds);
  EXPECT_FALSE(judged("(> Y_0 Y_1)", {0, 0}).holds);
  EXPECT_FALSE(judged("(< X_0 0.5)", {0, 0}).holds);
}

TEST(Vnnlib, NanMeetsNothing) {
  const double nan = std::nan("");
  EXPECT_FALSE(judged("(or (<= Y_0 0) (>= Y_0 0))", {nan, 0}).holds);
  EXPECT_FALSE(judged("true", {0, 0}, {nan, 0}).holds);
  EXPECT_TRUE(judged("(or (<= Y_0 0) (>= Y_1 0))", {nan, 0}).holds);
}

TEST(Vnnlib, TheMarginIsTheLeastOfAnAndAndTheGreatestOfAnOr) {
  EXPECT_EQ(judged("(and (>= Y_0 1) (<= Y_1 5))", {4, 3}).margin, 2);
  EXPECT_EQ(judged("(or (>= Y_0 9) (<= (- (* 2 Y_1) X_0) 5))", {4, 3}).margin, -0.5);
}

TEST(Vnnlib, FaultsNameTheLineAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"(<= Y_0)", "p.vnnlib:5: '<=' needs two operands"},
      {"(<= Y_2 0)", "p.vnnlib:5: Y_2 is not declared"},
      {"\n(nor (<= Y_0 0))", "p.vnnlib:6: unknown operator 'nor'"},
      {"(<= Y_0 1,5)", "found '1,5'"},
      {"(<= (/ Y_0 Y_1) 1)", "p.vnnlib:5: '/' divides only by a constant"},
      {"(<= X_0 (/ 1 0))", "not a finite number"},
      {"(<= (* Y_0 Y_0 Y_0 Y_0 Y_0 Y_0 Y_0 Y_0 Y_0 Y_0 Y_0 Y_0 Y_0 Y_0 Y_0 Y_0 Y_0) 1)",
       "more variables than the limit"},
      {"(<= Y_0 " + std::string(5000, '1') + ")", "longer than the limit"},
      {"(and (<= Y_0 1)", "ends inside a bracket"},
      {"(<= Y_0 1))", "expected a VNN-LIB command"},
      {"(<= Y_0 1) (<= Y_1 1)", "expected ')'"},
  };
  for (const auto& fault : faults) EXPECT_THAT([&] { spec_of(fault.first); }, rejects_with(fault.second));
  EXPECT_THAT([] { parse_vnnlib(" ; nothing", "p"); }, rejects_with("empty"));
  EXPECT_THAT([] { parse_vnnlib("(declare-const X_1 Real)", "p"); }, rejects_with("X_0 is not declared"));
  EXPECT_THAT([] { parse_vnnlib("(vnnlib-version <3.0>)", "p"); }, rejects_with("not '<3.0>'"));
  std::string deep;
  for (int i = 0; i < 100'000; ++i) deep += "(and ";
  EXPECT_THAT([&] { spec_of(deep); }, rejects_with("nest deeper"));
}

TEST(Vnnlib, EveryDisjunctMustBoundEveryInput) {
  const auto parse = [](const std::string& second) {
    return parse_vnnlib("(declare-const X_0 Real)(assert (>= X_0 0))(assert (or (<= X_0 1) " + second + "))",
                        "p");
  };
  EXPECT_EQ(sparse_hull(parse("(<= X_0 2)").formula)[0].high, 2);
  EXPECT_THAT([&] { parse("(>= X_0 2)"); },
              rejects_with("X_0 has no upper bound in at least one alternative"));
}

TEST(Vnnlib, ALongFileReadsTheSameWhereverItsPiecesEnd) {
  std::string body;
  for (int i = 0; i < 4000; ++i) body += "; note\r\n(assert\xC2\xA0(<= Y_0 1.25e2))\r";
  for (size_t shift = 0; shift < 40; ++shift) {
    const std::string text = std::string(shift, ' ') + box_spec(1, 1, 0, 1, "true") + body;
    const Spec spec = parse_vnnlib(text, "p");
    ASSERT_EQ(std::ranges::count(spec.formula.comparisons, 125, &Comparison::offset), 4000);
    const auto last_line = std::ranges::count(box_spec(1, 1, 0, 1, "true"), '\n') + 8001;
    ASSERT_THAT([&] { parse_vnnlib(text + "x", "p"); }, rejects_with("p:" + std::to_string(last_line) + ":"));
  }
}

TEST(Vnnlib, AlternativesThatRepeatABoxShareIt) {
  const Spec spec = parse_vnnlib(
      "(declare-const X_0 Real)(declare-const Y_0 Real)"
      "(assert (or (and (<= 0 X_0 1) (>= Y_0 1)) (and (<= 0 X_0 1) (<= Y_0 -1)) (and (<= 0 X_0 1) (= Y_0 "
      "0))))",
      "p");
  EXPECT_TRUE(Disjuncts(spec.formula).share_one_box());
  EXPECT_EQ(Disjuncts(spec.formula).count(), 3);
}

TEST(Vnnlib, IsDescribedInShort) {
  EXPECT_THAT(
      describe(spec_of("(or (and (<= Y_0 3) (> Y_1 Y_0)) (>= (* 2 Y_1) 1))")),
      ::testing::ElementsAre("inputs: 2 free and 0 pinned, in one box, at most 1 wide", "unsafe: 2 disjuncts",
                             "     Y_0 <= 3 and Y_1 > Y_0", "  or 2 Y_1 >= 1"));
}

}  // namespace
}  // namespace harrow::testing
