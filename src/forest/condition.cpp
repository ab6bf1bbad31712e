#include "forest/condition.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace harrow {
namespace {

using Curve = ForestOutput::Curve;

/// A curve in float32 is off by less than this share of its value, or of 1.
constexpr double kCurveRounding = 1e-6;
constexpr double kDoubleRounding = 1e-12;
/// No forest's sums come near this.
constexpr double kFar = 1e9;

/// `factor * curve(sum)`.
struct CurvedTerm {
  double factor;
  const ForestOutput* output;
};

double inverse(Curve curve, double value) {
  if (value <= 0) return -kFar;
  if (curve == Curve::kExp) return std::log(value);
  return value >= 1 ? kFar : std::log(value / (1 - value));
}

/// `term + constant >= 0`.
Condition past_a_level(const CurvedTerm& term, double constant) {
  const Curve curve = term.output->curve;
  const double sign = std::copysign(1.0, term.factor);
  const double level = -constant / term.factor;
  const double rounding = sign * kCurveRounding * (curve == Curve::kExp ? std::abs(level) : 1);
  const double least = sign * inverse(curve, level - rounding);
  return {.leaves = LeafSum{.bias = -least}.add(term.output->sum, sign),
          .doubt = sign * inverse(curve, level + rounding) - least};
}

/// `higher` leads `lower`, which has the same curve, by a `gap` of 0 or more.
Condition in_the_lead(const ForestOutput& higher, const ForestOutput& lower, double gap) {
  constexpr double kSteepest = 0.25;  // of a sigmoid
  constexpr double kTie = 10 * kCurveRounding;
  const double least = (higher.curve == Curve::kSigmoid ? gap / kSteepest : 0) - kTie;
  return {.leaves = LeafSum{.bias = -least}.add(higher.sum, 1).add(lower.sum, -1),
          .doubt = gap > 0 ? kInfinity : 2 * kTie};
}

/// It rules nothing out, and its slack rises where the terms tend to.
Condition as_a_guide(Condition lines, std::span<const CurvedTerm> terms) {
  for (const auto& [factor, output] : terms) {
    lines.leaves.add(output->sum, factor);
    for (size_t i = 0; output->logits && i < output->logits->size(); ++i)
      lines.leaves.add((*output->logits)[i], -factor / static_cast<double>(output->logits->size()));
  }
  return {.leaves = {lines.leaves.factors, kFar}, .doubt = kInfinity};
}

/// Two sigmoids can both round to 1, whichever leads; but not those of a sum and its negative.
bool may_saturate_together(const ForestOutput& first, const ForestOutput& second) {
  return first.curve == Curve::kSigmoid && !LeafSum(first.sum).add(second.sum, 1).factors.empty();
}

std::set<int> sums_behind(const Comparison& comparison, const Forest& forest) {
  std::set<int> sums;
  const auto add = [&](const LeafSum& one) {
    for (const auto& [sum, factor] : one.factors) sums.insert(sum);
  };
  for (const Term& term : comparison.terms) {
    if (!term.output) continue;
    add(forest.outputs[term.index].sum);
    if (const auto& logits = forest.outputs[term.index].logits) std::ranges::for_each(*logits, add);
  }
  return sums;
}

Condition with_curves(const Condition& lines, std::vector<CurvedTerm> terms, bool ties_count) {
  const double constant = lines.leaves.bias;
  if (!lines.leaves.factors.empty() || !lines.inputs.empty()) return as_a_guide(lines, terms);
  if (terms.size() == 1 && terms[0].output->curve != Curve::kSoftmax) return past_a_level(terms[0], constant);
  std::ranges::sort(terms, std::greater(), &CurvedTerm::factor);
  const ForestOutput& higher = *terms.front().output;
  const ForestOutput& lower = *terms.back().output;
  if (terms.size() == 2 && terms[0].factor == -terms[1].factor && constant <= 0 &&
      higher.curve == lower.curve && higher.logits == lower.logits &&
      (!ties_count || constant != 0 || !may_saturate_together(higher, lower)))
    return in_the_lead(higher, lower, -constant / terms[0].factor);
  return as_a_guide(lines, terms);
}

}  // namespace

std::optional<Condition> condition_of(const Comparison& comparison, const Forest& forest,
                                      bool labels_decide) {
  Condition condition{.leaves = {.bias = comparison.offset}};
  std::vector<CurvedTerm> curved;
  double constants = std::abs(comparison.offset);
  double rounding = 0;
  for (const Term& term : comparison.terms) {
    if (term.factor || !std::isfinite(term.coefficient + comparison.offset)) return std::nullopt;
    if (!term.output) {
      condition.inputs.push_back(term);
      continue;
    }
    const ForestOutput& output = forest.outputs.at(term.index);
    if (output.curve == Curve::kOther) return std::nullopt;
    constants += std::abs(term.coefficient * output.sum.bias);
    if (output.curve == Curve::kLine) {
      condition.leaves.add(output.sum, term.coefficient);
    } else if (term.coefficient * output.scale != 0) {
      condition.leaves.bias += term.coefficient * output.shift;
      curved.push_back({term.coefficient * output.scale, &output});
    }
  }
  if (!curved.empty())
    condition = with_curves(condition, std::move(curved), !comparison.strict && !labels_decide);
  if (std::isinf(condition.doubt)) condition.deciding_sums = sums_behind(comparison, forest);
  for (const auto& [sum, factor] : condition.leaves.factors)
    rounding += std::abs(factor) * forest.roundings[sum];
  const bool reads_outputs = condition.inputs.size() < comparison.terms.size();
  rounding += (reads_outputs ? kCurveRounding : kDoubleRounding) * constants;
  condition.leaves.bias += rounding;
  condition.doubt += 2 * rounding;
  return condition;
}

}  // namespace harrow
