#include "region/box.h"

#include <tuple>

#include "spec/implied_bounds.h"
#include "support/once.h"
#include "support/vectorized.h"

namespace harrow {
namespace {

using ExactBounds = decltype(Box::exact);

ExactBounds holding(std::vector<Bound> bounds) {
  return [held = std::make_shared<const std::vector<Bound>>(std::move(bounds))]() -> auto& { return *held; };
}

inline std::pair<float, float> round_inward(double low, double high) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const float lower = float_above(low);
  const float upper = float_below(high);
  const auto middle = static_cast<float>(std::min(std::max(low / 2 + high / 2, -kLargest), kLargest));
  return {lower <= upper ? lower : middle, lower <= upper ? upper : middle};
}

HARROW_VECTORIZED void round_inward(const Extent& ends, float* lower, float* upper) {
  for (size_t i = 0; i < ends.low.size(); ++i)
    std::tie(lower[i], upper[i]) = round_inward(ends.low[i], ends.high[i]);
}

HARROW_VECTORIZED void place(const Box& box, std::span<const float> position, float* point) {
  for (size_t i = 0; i < position.size(); ++i) point[i] = point_at(position[i], box.lower[i], box.upper[i]);
}

Box make_box(ExactBounds exact, Disjunct disjunct) {
  const std::vector<Bound>& bounds = exact();
  Box box{.lower = std::vector<float>(bounds.size()), .upper = std::vector<float>(bounds.size())};
  for (const Bound& bound : bounds) {
    std::tie(box.lower[bound.input], box.upper[bound.input]) = round_inward(bound.low, bound.high);
    box.empty = box.empty || bound.low > bound.high;
  }
  if (!box.empty) box.constraints = find_input_constraints(disjunct, bounds);
  for (InputConstraint& constraint : box.constraints.all) {
    constraint.lower = box.lower[constraint.input];
    constraint.upper = box.upper[constraint.input];
    std::tie(box.lower[constraint.input], box.upper[constraint.input]) =
        round_inward(constraint.least_slack, constraint.most_slack);
  }
  box.exact = std::move(exact);
  box.disjunct = std::move(disjunct);
  return box;
}

/// The value of `type` in `bound` that is nearest to `value`; if there is none, the one nearest to `bound`.
double snap(double value, const Bound& bound, ElementType type) {
  value = nearest_value(type, value);
  if (bound.low <= value && value <= bound.high) return value;
  const double lower = value_above(type, bound.low);
  const double upper = value_below(type, bound.high);
  return lower <= upper ? std::clamp(value, lower, upper)
                        : nearest_value(type, bound.low / 2 + bound.high / 2);
}

double between(float position, double low, double high) {
  return position >= 1 ? high : std::min(low + position * (high / 2 - low / 2) * 2, high);
}

/// Rounds the sources of constraints to `bits` bits of their range, unless that is 0, and computes the
/// dependent inputs.
std::vector<double> add_constraint(const Box& box, std::vector<double> point,
                                   std::span<const ElementType> types, int bits) {
  const std::vector<Bound>& bounds = box.exact();
  std::vector<double> sums;
  for (const InputConstraint& constraint : box.constraints.all) {
    double sum = point[constraint.input];
    for (const Term& source : constraint.sources) {
      const Bound& range = bounds[source.index];
      double& value = point[source.index];
      if (bits > 0 && range.low < range.high && !box.constraints.is_dependent(source.index)) {
        const int spacing = std::ilogb(range.high - range.low) - bits;
        value =
            snap(std::ldexp(std::round(std::ldexp(value, -spacing)), spacing), range, types[source.index]);
      }
      sum += source.coefficient * value;
    }
    sums.push_back(snap(sum, bounds[constraint.input], types[constraint.input]));
  }
  for (size_t i = 0; i < sums.size(); ++i) point[box.constraints.all[i].input] = sums[i];
  return point;
}

std::vector<double> fit_to_ball(const Box& box, std::vector<double> point,
                                std::span<const ElementType> types) {
  const Ball& ball = *box.ball;
  for (size_t i = 0; i < point.size(); ++i) {
    // A narrow input far from 0 is rounded by more than its position is.
    const double dust = std::max<double>(Ball::kDust * (box.upper[i] - box.lower[i]),
                                         std::numeric_limits<float>::epsilon() * std::abs(ball.centre[i]));
    if (std::abs(point[i] - ball.centre[i]) <= dust) point[i] = ball.centre[i];
  }
  const std::vector<Bound>& bounds = box.exact();
  return ball.fit(point, [&](std::vector<double> nearer) {
    for (size_t i = 0; i < nearer.size(); ++i) nearer[i] = snap(nearer[i], bounds[i], types[i]);
    return nearer;
  });
}

}  // namespace

Box box_of(const Spec& spec) {
  bool all_in_root = true;
  for_each_clause(spec.formula, [&](const Clause& clause) {
    all_in_root =
        all_in_root && clause.implied.empty() && (&clause == &spec.formula || clause.bounds.empty());
  });
  return make_box(all_in_root ? [&spec]() -> auto& { return spec.formula.bounds; }
                              : holding(sparse_hull(spec.formula)),
                  {&spec.formula});
}

Box box_over(const Clause& formula, std::function<Extent()> extent) {
  const Extent ends = extent();
  Box box{.lower = std::vector<float>(ends.low.size()), .upper = std::vector<float>(ends.low.size())};
  round_inward(ends, box.lower.data(), box.upper.data());
  box.exact = [extent = std::move(extent), bounds = std::make_shared<Once<std::vector<Bound>>>()]() -> auto& {
    return bounds->get([&] { return extent().bounds(); });
  };
  box.disjunct = {&formula};
  return box;
}

Box box_of(const Spec& spec, Disjunct disjunct) {
  std::vector<Bound> bounds(spec.inputs);
  for (std::uint32_t input = 0; input < spec.inputs; ++input) bounds[input].input = input;
  const auto narrow = [&](const Bound& bound) {
    bounds[bound.input].low = std::max(bounds[bound.input].low, bound.low);
    bounds[bound.input].high = std::min(bounds[bound.input].high, bound.high);
  };
  for (const Clause* clause : disjunct) {
    std::ranges::for_each(clause->bounds, narrow);
    std::ranges::for_each(clause->implied, narrow);
  }
  return box_with(std::move(bounds), std::move(disjunct));
}

Box box_with(std::vector<Bound> bounds, Disjunct disjunct) {
  return make_box(holding(std::move(bounds)), std::move(disjunct));
}

std::vector<float> point_in(const Box& box, std::span<const float> position) {
  std::vector<float> point(position.size());
  place(box, position, point.data());
  std::vector<float> scratch;
  box.constraints.apply(point.data(), 1, scratch);
  return point;
}

std::vector<double> exact_point_in(const Box& box, std::span<const float> position,
                                   std::span<const ElementType> types) {
  std::vector<float> rounded(position.size());
  place(box, position, rounded.data());
  std::vector<double> point(rounded.begin(), rounded.end());
  for (size_t i = 0; i < point.size(); ++i) {
    if (types[i] == ElementType::kFloat32) continue;
    const Bound& bound = box.exact()[i];
    point[i] = snap(between(position[i], bound.low, bound.high), bound, types[i]);
  }
  if (box.constraints.empty()) return box.ball ? fit_to_ball(box, std::move(point), types) : point;
  for (const InputConstraint& constraint : box.constraints.all)
    point[constraint.input] =
        between(position[constraint.input], constraint.least_slack, constraint.most_slack);
  for (const int bits : {0, 20, 14, 8}) {
    std::vector<double> dependent = add_constraint(box, point, types, bits);
    const auto holds = [&](const Comparison* comparison) {
      return judge(*comparison, {dependent, {}, types}).holds;
    };
    if (std::ranges::all_of(box.constraints.comparisons, holds)) return dependent;
  }
  return add_constraint(box, point, types, 0);
}

}  // namespace harrow
