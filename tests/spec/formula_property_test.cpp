#include <fmt/format.h>
#include <gtest/gtest.h>

#include <utility>

#include "region/box.h"
#include "spec/disjuncts.h"
#include "spec/vnnlib.h"
#include "spec/writer.h"
#include "support/random.h"
#include "testing/model_maker.h"

namespace harrow::testing {
namespace {

struct Point {
  std::vector<double> x, y;
};

/// A random formula as text, with its truth at one point worked out on the way.
struct Formula {
  std::string text;
  bool holds;
};

double small_number(Random& random) {
  return static_cast<double>(random.below(5));  // so that ties are common
}

struct Number {
  std::string text;
  double value;
};

Formula random_comparison(const Point& point, int depth, Random& random);
Number random_number(const Point& point, int depth, Random& random);

/// Its cases may be scaled by either sign, or by a variable.
Number random_piecewise(const Point& point, int depth, Random& random) {
  const auto [first_text, first] = random_number(point, depth - 1, random);
  const auto [second_text, second] = random_number(point, 0, random);
  const auto with = [&](const char* form) {
    return fmt::format(fmt::runtime(form), first_text, second_text);
  };
  switch (random.below(7)) {
    case 5: return {with("(- (^ {} 2.0) {})"), first * first - second};
    case 0: return {with("(abs (- {} {}))"), std::abs(first - second)};
    case 1: return {with("(- 1 (max {} {} 2))"), 1 - std::max({first, second, 2.0})};
    case 2: return {with("(* (- X_1 2) (min {} {}))"), (point.x[1] - 2) * std::min(first, second)};
    case 3: return {with("(let ((a {}) (b {})) (let ((a b) (b a)) (less a b)))"), second - first};
    case 4: return {with("(+ {} (abs {}) two)"), first + std::abs(second) + 2};
    default: break;
  }
  const Formula test = random_comparison(point, 0, random);
  return {"(ite " + test.text + with(" {} {})"), test.holds ? first : second};
}

Number random_number(const Point& point, int depth, Random& random) {
  if (depth > 0 && random.chance(0.25F)) return random_piecewise(point, depth, random);
  const size_t index = random.below(2);
  const double number = small_number(random);
  switch (random.below(5)) {
    case 3:
      return {fmt::format("(* (+ Y_1 {}) (/ X_0 2) Y_0)", number),
              (point.y[1] + number) * point.x[0] / 2 * point.y[0]};
    case 0: return {fmt::format("X_{}", index), point.x[index]};
    case 1: return {fmt::format("Y_{}", index), point.y[index]};
    case 2: return {fmt::format("(- (* {} Y_0) X_1)", number), number * point.y[0] - point.x[1]};
    default: return {fmt::format("{}", number), number};
  }
}

Formula random_comparison(const Point& point, int depth, Random& random) {
  const auto [left_text, left] = random_number(point, depth, random);
  const auto [right_text, right] = random_number(point, depth, random);
  const std::vector<Formula> relations = {{"<=", left <= right}, {">=", left >= right},
                                          {"<", left < right},   {">", left > right},
                                          {"=", left == right},  {"!=", left != right}};
  const Formula& relation = relations[random.below(relations.size())];
  return {fmt::format("({} {} {})", relation.text, left_text, right_text), relation.holds};
}

Formula random_formula(const Point& point, int depth, Random& random) {
  if (depth == 0 || random.chance(0.2F)) return random_comparison(point, 2, random);
  if (random.chance(0.2F)) {
    const Formula first = random_formula(point, depth - 1, random);
    if (random.chance(0.5F)) return {"(not " + first.text + ")", !first.holds};
    const Formula second = random_formula(point, depth - 1, random);
    if (random.chance(0.3F))
      return {"(xor " + first.text + " " + second.text + ")", first.holds != second.holds};
    if (random.chance(0.3F))
      return {"(let (($c " + first.text + ")) (ite $c " + second.text + " (! $c :named c)))",
              first.holds && second.holds};
    if (random.chance(0.3F))
      return {"(= " + first.text + " " + second.text + ")", first.holds == second.holds};
    return {"(=> " + first.text + " " + second.text + ")", !first.holds || second.holds};
  }
  const bool all = random.chance(0.5F);
  Formula formula{all ? "(and" : "(or", all};
  for (size_t i = 1 + random.below(3); i > 0; --i) {
    const Formula part = random_formula(point, depth - 1, random);
    formula = {formula.text + " " + part.text,
               all ? formula.holds && part.holds : formula.holds || part.holds};
  }
  return {formula.text + ")", formula.holds};
}

/// By the disjunct's box and rows alone, as the search sees it.
bool meets(const Spec& spec, const Disjunct& disjunct, const Point& point) {
  const Box box = box_of(spec, disjunct);
  bool met = !box.empty;
  for (size_t i = 0; i < point.x.size(); ++i)
    met = met && (box.exact())[i].low <= point.x[i] && point.x[i] <= (box.exact())[i].high;
  for (const Clause* clause : disjunct) {
    for (const Comparison& comparison : clause->comparisons) {
      double sum = comparison.offset;
      double product = 0;
      for (const Term& term : comparison.terms) {
        if (!term.factor) sum += std::exchange(product, term.coefficient);
        product *= (term.output ? point.y : point.x)[term.index];
      }
      sum += product;
      met = met && (comparison.strict ? sum > 0 : sum >= 0);
    }
  }
  return met;
}

TEST(Formula, AnyNestingIsJudgedAsWrittenAndIsTheUnionOfItsDisjuncts) {
  Random random(1);
  int held = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const Point point{{small_number(random), small_number(random)},
                      {small_number(random), small_number(random)}};
    const Formula formula = random_formula(point, 3, random);
    const Spec spec =
        parse_vnnlib("(define-const two Real 2)(define-fun less ((b Real) (a Real)) Real (- b a))" +
                         box_spec(2, 2, -1, 5, formula.text),
                     "p");
    ASSERT_EQ(judge(spec.formula, {point.x, point.y}).holds, formula.holds) << formula.text;
    ASSERT_EQ(judge(parse_vnnlib(write_vnnlib(spec), "p").formula, {point.x, point.y}).holds, formula.holds)
        << formula.text;
    const Disjuncts disjuncts(spec.formula);
    if (disjuncts.count() > 1000) continue;
    bool any = false;
    for (std::uint64_t index = 0; index < disjuncts.count(); ++index)
      any = any || meets(spec, disjuncts.at(index), point);
    ASSERT_EQ(any, formula.holds) << formula.text;
    held += formula.holds ? 1 : 0;
  }
  EXPECT_GT(held, 500);
  EXPECT_LT(held, 2500);
}

TEST(Formula, ManyChoicesAreCountedButNotExpanded) {
  std::string unsafe = "(and";
  for (int i = 0; i < 60; ++i) unsafe += fmt::format(" (or (>= Y_{0} 1) (<= Y_{0} -1))", i);
  const Spec spec = parse_vnnlib(box_spec(1, 60, 0, 1, unsafe + ")"), "p");
  const Disjuncts disjuncts(spec.formula);
  EXPECT_EQ(disjuncts.count(), Disjuncts::kCountless);
  EXPECT_FALSE(disjuncts.listable());
  Point point{{0.5}, {}};
  for (int i = 0; i < 60; ++i) point.y.push_back(i % 3 == 0 ? 2 : -2);
  EXPECT_TRUE(meets(spec, disjuncts.nearest({point.x, point.y}), point));
}

TEST(Formula, KnowsWhetherOnlyTheOrderOfOutputsMatters) {
  const auto only_orders = [](const char* unsafe) {
    return only_orders_outputs(parse_vnnlib(box_spec(1, 2, 0, 1, unsafe), "p").formula);
  };
  EXPECT_TRUE(only_orders("(or (>= Y_0 Y_1) (> (- Y_1 Y_0) 0))"));
  EXPECT_FALSE(only_orders("(>= Y_0 0.9)"));
  EXPECT_FALSE(only_orders("(>= Y_0 (* 2 Y_1))"));
  EXPECT_FALSE(only_orders("(>= Y_0 (+ Y_1 0.1))"));
}

}  // namespace
}  // namespace harrow::testing
