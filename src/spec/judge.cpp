#include "spec/judge.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace harrow {
namespace {

using Kind = Symbol::Kind;

/// Returns what is left on the stack: one value for each expression. Every step is rounded to `type`.
std::vector<double> evaluate(std::span<const Symbol> postfix, const Valuation& values, ElementType type) {
  std::vector<double> stack;
  stack.reserve(postfix.size());
  const auto pop = [&] {
    const double top = stack.back();
    stack.pop_back();
    return top;
  };
  for (const Symbol& symbol : postfix) {
    const double right = symbol.kind >= Kind::kNegate ? pop() : 0;
    switch (symbol.kind) {
      case Kind::kNumber: stack.push_back(symbol.number); break;
      case Kind::kInput: stack.push_back(values.inputs[symbol.index]); break;
      case Kind::kOutput: stack.push_back(values.outputs[symbol.index]); break;
      case Kind::kNegate: stack.push_back(-right); break;
      case Kind::kAdd: stack.back() += right; break;
      case Kind::kSubtract: stack.back() -= right; break;
      case Kind::kMultiply: stack.back() *= right; break;
      case Kind::kDivide: stack.back() /= right; break;
    }
    if (type != ElementType::kFloat64) stack.back() = nearest_value(type, stack.back());
  }
  return stack;
}

bool is_nearest(const Bound& bound, double value, ElementType type) {
  if (!is_real(type) || bound.strict || bound.low > bound.high || !std::isfinite(value)) return false;
  const double first = value_above(type, bound.low);
  return (first > bound.high || first < bound.low) &&
         (value == nearest_value(type, bound.low) || value == nearest_value(type, bound.high));
}

bool reads_outputs(const Comparison& comparison) {
  return std::ranges::count(comparison.sides, Kind::kOutput, &Symbol::kind) > 0;
}

Judgement judge(const Choice& choice, const Valuation& values) {
  Judgement any{false, -kInfinity};
  for (const Clause& alternative : choice.alternatives) {
    const Judgement one = judge(alternative, values);
    any = {any.holds || one.holds, std::max(any.margin, one.margin)};
  }
  return any;
}

}  // namespace

Judgement judge(const Bound& bound, const Valuation& values) {
  const double value = values.inputs[bound.input];
  if (bound.low <= value && value <= bound.high) return {};
  if (is_nearest(bound, value,
                 values.input_types.empty() ? ElementType::kFloat32 : values.input_types[bound.input]))
    return {};
  return {false, std::isnan(value) ? -kInfinity : std::min(value - bound.low, bound.high - value)};
}

Judgement judge(const Comparison& comparison, const Valuation& values) {
  const auto holds = [&](const std::vector<double>& sides) {
    return comparison.strict ? sides[0] > sides[1] : sides[0] >= sides[1];
  };
  const std::vector<double> sides = evaluate(comparison.sides, values, ElementType::kFloat64);
  const double slack = sides[0] == sides[1] ? 0 : sides[0] - sides[1];  // infinities can be equal
  const bool met = holds(sides) && (comparison.arithmetic == ElementType::kFloat64 ||
                                    holds(evaluate(comparison.sides, values, comparison.arithmetic)));
  if (met && !reads_outputs(comparison)) return {};
  return {met, std::isnan(slack) ? -kInfinity : slack};
}

Judgement judge(const TaskMargin& task, const Valuation& values) {
  const double margin = task.read(values.outputs);
  return {margin >= 0, margin};
}

Judgement judge(const Clause& formula, const Valuation& values) {
  return judge_within(formula.bounds, formula, values);
}

Judgement judge_within(std::span<const Bound> bounds, const Clause& formula, const Valuation& values) {
  Judgement all;
  const auto require = [&](const auto& parts) {
    for (const auto& part : parts) {
      const Judgement one = judge(part, values);
      all = {all.holds && one.holds, std::min(all.margin, one.margin)};
    }
  };
  require(bounds);
  require(formula.comparisons);
  require(formula.choices);
  if (formula.task) require(std::span(formula.task.get(), 1));
  return all;
}

Judgement overruled(Judgement by_scores, bool holds) {
  constexpr double kSliver = 1e-7;
  const double margin = by_scores.margin;
  if (holds) return {true, std::max(margin, 0.0)};
  return {false, margin < 0 ? margin : -kSliver / (1 + margin)};
}

bool admits(std::span<const Bound> bounds, const Clause& formula, const Valuation& values) {
  const auto is_met = [&](const Comparison& comparison) {
    return reads_outputs(comparison) || judge(comparison, values).holds;
  };
  const auto has_way = [&](const Choice& choice) {
    return std::ranges::any_of(choice.alternatives,
                               [&](const Clause& one) { return admits(one.bounds, one, values); });
  };
  return std::ranges::all_of(bounds, [&](const Bound& bound) { return judge(bound, values).holds; }) &&
         std::ranges::all_of(formula.comparisons, is_met) && std::ranges::all_of(formula.choices, has_way);
}

double evaluate_constant(std::span<const Symbol> expression) {
  return expression.size() == 1 ? expression[0].number
                                : evaluate(expression, {}, ElementType::kFloat64).back();
}

}  // namespace harrow
