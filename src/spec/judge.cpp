#include "spec/judge.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace harrow {
namespace {

using Kind = Symbol::Kind;

/// Returns what is left on the stack: one value for each expression.
std::vector<double> evaluate(std::span<const Symbol> postfix, const Valuation& values) {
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
    }
  }
  return stack;
}

bool meets(const Bound& bound, double value, ElementType type) {
  const auto inside = [&](double x) { return bound.low <= x && x <= bound.high; };
  if (inside(value)) return true;
  if (type != ElementType::kFloat32 || bound.strict || bound.low > bound.high) return false;
  const auto near_low = static_cast<float>(bound.low);
  const auto near_high = static_cast<float>(bound.high);
  const bool holds_a_float =
      inside(near_low) || inside(std::nextafter(near_low, std::numeric_limits<float>::max()));
  return std::isfinite(value) && !holds_a_float && (value == near_low || value == near_high);
}

Judgement judge(const Comparison& comparison, const Valuation& values) {
  const std::vector<double> sides = evaluate(comparison.sides, values);
  const double slack = sides[0] == sides[1] ? 0 : sides[0] - sides[1];  // infinities can be equal
  return {comparison.strict ? sides[0] > sides[1] : sides[0] >= sides[1],
          std::isnan(slack) ? -kInfinity : slack};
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

Judgement judge(const Clause& formula, const Valuation& values) {
  Judgement all;
  const auto require = [&](Judgement one) {
    all = {all.holds && one.holds, std::min(all.margin, one.margin)};
  };
  for (const Bound& bound : formula.bounds) {
    const double value = values.inputs[bound.input];
    if (meets(bound, value, values.input_type)) continue;
    require({false, std::isnan(value) ? -kInfinity : std::min(value - bound.low, bound.high - value)});
  }
  for (const Comparison& comparison : formula.comparisons) require(judge(comparison, values));
  for (const Choice& choice : formula.choices) require(judge(choice, values));
  return all;
}

double evaluate_constant(std::span<const Symbol> expression) {
  return expression.size() == 1 ? expression[0].number : evaluate(expression, {}).back();
}

}  // namespace harrow
