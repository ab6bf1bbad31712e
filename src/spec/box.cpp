#include "spec/box.h"

#include <tuple>

#include "spec/clause_builder.h"

namespace harrow {
namespace {

using Bounds = std::shared_ptr<const std::vector<Bound>>;

constexpr float kLargest = std::numeric_limits<float>::max();

float nearest_float(double value) {
  return static_cast<float>(std::clamp<double>(value, -kLargest, kLargest));
}

std::pair<float, float> round_inward(double low, double high) {
  float lower = nearest_float(low);
  float upper = nearest_float(high);
  if (lower < low) lower = std::nextafter(lower, kLargest);
  if (upper > high) upper = std::nextafter(upper, -kLargest);
  if (lower > upper) lower = upper = nearest_float(low / 2 + high / 2);
  return {lower, upper};
}

Box make_box(Bounds exact, Disjunct disjunct) {
  Box box{.lower = std::vector<float>(exact->size()), .upper = std::vector<float>(exact->size())};
  for (const Bound& bound : *exact) {
    std::tie(box.lower[bound.input], box.upper[bound.input]) = round_inward(bound.low, bound.high);
    box.empty = box.empty || bound.low > bound.high;
  }
  if (!box.empty) box.constraints = find_input_constraints(disjunct, *exact);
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
  const std::vector<Bound>& bounds = *box.exact;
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
  return ball.fit(point, [&](std::vector<double> nearer) {
    for (size_t i = 0; i < nearer.size(); ++i) nearer[i] = snap(nearer[i], (*box.exact)[i], types[i]);
    return nearer;
  });
}

}  // namespace

std::vector<Bound> sparse_hull(const Clause& formula) {
  Clause all{.bounds = formula.bounds};
  all.bounds.insert(all.bounds.end(), formula.implied.begin(), formula.implied.end());
  for (const Choice& choice : formula.choices) {
    if (choice.alternatives.empty()) continue;
    std::vector<Bound> widest = sparse_hull(choice.alternatives[0]);
    for (const Clause& alternative : std::span(choice.alternatives).subspan(1)) {
      if (widest.empty()) break;
      const std::vector<Bound> other = sparse_hull(alternative);
      for (Bound& bound : widest) {
        const auto match = std::ranges::lower_bound(other, bound.input, {}, &Bound::input);
        const Bound same = match != other.end() && match->input == bound.input ? *match : Bound{};
        bound = {bound.input, bound.strict && same.strict, std::min(bound.low, same.low),
                 std::max(bound.high, same.high)};
      }
    }
    all.bounds.insert(all.bounds.end(), widest.begin(), widest.end());
  }
  merge_bounds(all);
  return std::move(all.bounds);
}

Box box_of(const Spec& spec) {
  bool all_in_root = true;
  for_each_clause(spec.formula, [&](const Clause& clause) {
    all_in_root =
        all_in_root && clause.implied.empty() && (&clause == &spec.formula || clause.bounds.empty());
  });
  return make_box(all_in_root ? Bounds(Bounds(), &spec.formula.bounds)
                              : std::make_shared<const std::vector<Bound>>(sparse_hull(spec.formula)),
                  {&spec.formula});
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
  return make_box(std::make_shared<const std::vector<Bound>>(std::move(bounds)), std::move(disjunct));
}

std::vector<float> point_in(const Box& box, std::span<const float> position) {
  std::vector<float> point(position.size());
  for (size_t i = 0; i < point.size(); ++i) point[i] = point_at(position[i], box.lower[i], box.upper[i]);
  std::vector<float> scratch;
  box.constraints.apply(point.data(), 1, scratch);
  return point;
}

std::vector<double> exact_point_in(const Box& box, std::span<const float> position,
                                   std::span<const ElementType> types) {
  std::vector<double> point(position.size());
  for (size_t i = 0; i < point.size(); ++i) {
    const Bound& bound = (*box.exact)[i];
    point[i] = types[i] == ElementType::kFloat32
                   ? point_at(position[i], box.lower[i], box.upper[i])
                   : snap(between(position[i], bound.low, bound.high), bound, types[i]);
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
