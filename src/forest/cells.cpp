#include "forest/cells.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <utility>

namespace harrow {
namespace {

constexpr int kNoVariable = -1;

/// By input, the first of those that the disjunct holds equal to it.
std::vector<std::uint32_t> leaders_in(const Disjunct& disjunct, size_t inputs) {
  std::vector<std::uint32_t> leaders(inputs);
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](std::uint32_t input) {
    while (leaders[input] != input) input = leaders[input];
    return input;
  };
  std::set<std::pair<std::uint32_t, std::uint32_t>> orders;
  for (const Clause* clause : disjunct) {
    for (const Comparison& comparison : clause->comparisons) {
      const auto order = ordered_inputs(comparison);
      if (!order || !orders.insert(*order).second || !orders.contains({order->second, order->first}))
        continue;
      const auto [first, second] = std::minmax({leader_of(order->first), leader_of(order->second)});
      leaders[second] = first;
    }
  }
  for (std::uint32_t& leader : leaders) leader = leaders[leader];
  return leaders;
}

void narrow(Bound& bound, double low, double high) {
  bound.low = std::max(bound.low, low);
  bound.high = std::min(bound.high, high);
}

/// Each leader's bound holds those of the inputs that equal it.
std::vector<Bound> bounds_in(const Territory& territory, const Disjunct& disjunct,
                             std::span<const std::uint32_t> leaders) {
  std::vector<Bound> bounds(territory.bounds.begin(), territory.bounds.end());
  const Ball& ball = territory.ball;
  for (size_t input = 0; input < bounds.size(); ++input) {
    const double reach = ball.norm == Norm::kL0 ? kInfinity : ball.radius / ball.weights[input];
    Bound own = bounds[input];
    // Where it holds no value of its type, the nearest counts.
    const ElementType type = territory.types[input];
    if (is_real(type) && own.low <= own.high && value_above(type, own.low) > own.high)
      own.low = own.high = nearest_value(type, own.low / 2 + own.high / 2);
    if (own.low < own.high) narrow(own, ball.centre[input] - reach, ball.centre[input] + reach);
    bounds[input] = own;
    narrow(bounds[leaders[input]], own.low, own.high);
  }
  for (const Clause* clause : disjunct) {
    for (const Bound& bound : clause->bounds) narrow(bounds[leaders[bound.input]], bound.low, bound.high);
  }
  return bounds;
}

/// The last value of `type` that is below `cut` once it is a float32, and the first that is not.
std::pair<double, double> values_around(float cut, ElementType type) {
  const float before = std::nextafter(cut, std::numeric_limits<float>::lowest());
  if (is_real(type) && type != ElementType::kFloat64) return {before, cut};
  const double middle = std::midpoint<double>(before, cut);
  if (is_real(type)) return {middle, middle};
  const double first = std::ceil(middle) + (static_cast<float>(std::ceil(middle)) < cut ? 1 : 0);
  return {first - 1, first};
}

/// The parts of `bound` that `category`, which has one input, allows. They rise, and do not overlap.
std::vector<Bound> runs_in(const Bound& bound, const Category& category) {
  std::vector<Bound> options;
  options.reserve(category.options.size());
  for (const std::vector<Bound>& option : category.options) options.push_back(option[0]);
  std::ranges::sort(options, {}, &Bound::low);
  std::vector<Bound> runs;
  for (Bound run : options) {
    narrow(run, bound.low, bound.high);
    if (run.low > run.high) continue;
    if (runs.empty() || run.low > runs.back().high) runs.push_back(run);
    runs.back().high = std::max(runs.back().high, run.high);
  }
  return runs;
}

/// How far rounding to float32 may move one of `cuts` that is near `value`. A scaler's offset is about as
/// large as a usual cut.
double blur_at(double value, std::span<const float> cuts) {
  constexpr double kSteps = 2;
  if (cuts.empty()) return 0;
  return kSteps * std::numeric_limits<float>::epsilon() * (std::abs(value) + std::abs(cuts[cuts.size() / 2]));
}

}  // namespace

std::optional<std::pair<std::uint32_t, std::uint32_t>> ordered_inputs(const Comparison& comparison) {
  if (!comparison.is_linear_in_inputs() || comparison.terms.size() != 2 || comparison.offset != 0 ||
      comparison.strict || comparison.terms[0].coefficient != -comparison.terms[1].coefficient)
    return std::nullopt;
  const auto [lesser, greater] = std::ranges::minmax(comparison.terms, {}, &Term::coefficient);
  return std::pair(greater.index, lesser.index);
}

double Cells::Variable::value_of(std::uint32_t input, double value) const {
  if (options.empty()) return value;
  return options[static_cast<size_t>(value)][std::ranges::lower_bound(inputs, input) - inputs.begin()];
}

Cells::Cells(const Forest& forest, const Territory& territory, const Disjunct& disjunct)
    : forest_(forest), territory_(territory), variable_of_(territory.bounds.size(), kNoVariable) {
  const Ball& ball = territory.ball;
  budget_ = ball.norm == Norm::kLinf ? kInfinity : std::pow(ball.radius, ball.norm == Norm::kL2 ? 2 : 1);
  const std::vector<std::uint32_t> leaders = leaders_in(disjunct, territory.bounds.size());
  const std::vector<Bound> bounds = bounds_in(territory, disjunct, leaders);
  std::vector<std::vector<std::uint32_t>> followers(leaders.size());
  for (std::uint32_t input = 0; input < leaders.size(); ++input) followers[leaders[input]].push_back(input);
  // A category whose inputs another has taken is left to the oracle.
  const auto is_free = [&](std::uint32_t input) { return variable_of_[input] == kNoVariable; };
  for (const Category& category : territory.categories) {
    if (!std::ranges::all_of(category.inputs, is_free)) continue;
    const std::uint32_t leader = leaders[category.inputs[0]];
    category.inputs.size() > 1 ? add_group(category, bounds, leaders, followers)
                               : add_input(followers[leader], runs_in(bounds[leader], category));
  }
  for (std::uint32_t input = 0; input < leaders.size(); ++input) {
    if (is_free(input)) add_input(std::move(followers[input]), {&bounds[input], 1});
  }
}

void Cells::add(Variable variable) {
  for (const std::uint32_t input : variable.inputs) variable_of_[input] = static_cast<int>(variables_.size());
  is_empty_ = is_empty_ || variable.cells.empty();
  variables_.push_back(std::move(variable));
}

void Cells::add_group(const Category& category, std::span<const Bound> bounds,
                      std::span<const std::uint32_t> leaders,
                      std::span<const std::vector<std::uint32_t>> followers) {
  Variable group;
  std::map<std::uint32_t, size_t> columns;  // by input
  for (size_t column = 0; column < category.inputs.size(); ++column) {
    for (const std::uint32_t input : followers[leaders[category.inputs[column]]])
      columns.emplace(input, column);
  }
  for (const auto& [input, column] : columns) group.inputs.push_back(input);
  for (const std::vector<Bound>& option : category.options) {
    const auto fits = [&](const Bound& own) {
      return own.low >= bounds[leaders[own.input]].low && own.low <= bounds[leaders[own.input]].high;
    };
    if (!std::ranges::all_of(option, fits)) continue;
    const auto number = static_cast<double>(group.options.size());
    std::vector<double>& values = group.options.emplace_back();
    for (const auto& [input, column] : columns)
      values.push_back(nearest_value(territory_.types[option[column].input], option[column].low));
    price(group.cells.emplace_back(static_cast<float>(number), number, number, number), group, number);
  }
  add(std::move(group));
}

void Cells::add_input(std::vector<std::uint32_t> inputs, std::span<const Bound> runs) {
  Variable variable{std::move(inputs)};
  std::span<const float> cuts = forest_.cuts[variable.inputs[0]];
  std::vector<float> joined;
  for (const std::uint32_t other : std::span(variable.inputs).subspan(1)) {
    std::vector<float> both;
    std::ranges::set_union(cuts, forest_.cuts[other], std::back_inserter(both));
    cuts = joined = std::move(both);
  }
  for (Bound run : runs) {
    run.input = variable.inputs[0];
    const ElementType type = territory_.types[run.input];
    if (run.low == run.high && is_real(type)) run.low = run.high = nearest_value(type, run.low);
    if (run = snapped(run); run.low <= run.high) add_cells(variable, cuts, run);
  }
  add(std::move(variable));
}

Bound Cells::snapped(Bound bound) const {
  if (territory_.grid) return territory_.grid->snapped(bound, /*is_computed=*/false);
  const ElementType type = territory_.types[bound.input];
  if (type == ElementType::kFloat32)
    return {bound.input, false, float_above(bound.low), float_below(bound.high)};
  return {bound.input, false, value_above(type, bound.low), value_below(type, bound.high)};
}

/// The cuts of a float64 input are only as exact as float32. So its values keep clear of them, while its
/// cells count, for their reach and their price, as wider by as much.
void Cells::add_cells(Variable& variable, std::span<const float> cuts, Bound run) const {
  const ElementType type = territory_.types[run.input];
  const auto doubt_at = [&](double value) {
    return type != ElementType::kFloat64 || run.low == run.high ? 0 : blur_at(value, cuts);
  };
  const double centre = nearest_value(type, territory_.ball.centre[run.input]);
  auto key = static_cast<float>(run.low - doubt_at(run.low));
  auto next = std::ranges::upper_bound(cuts, key);
  const auto end = std::ranges::upper_bound(cuts, static_cast<float>(run.high + doubt_at(run.high)));
  variable.cells.reserve(variable.cells.size() + (end - next) + 1);
  for (double low = run.low;; key = *next++) {
    const auto [top, next_low] = next == end ? std::pair(run.high, run.high) : values_around(*next, type);
    Bound own{run.input, false, std::exchange(low, next_low), top};
    const double nearest =
        std::clamp(centre, own.low - doubt_at(own.low), std::max(own.low, top) + doubt_at(top));
    const bool holds_centre = centre >= std::max(own.low, run.low) && centre <= std::min(top, run.high);
    if (const double clearance = std::min(doubt_at(top), std::abs(top - own.low) / 2); doubt_at(top) > 0) {
      own.low = std::clamp(own.low + (own.low > run.low ? clearance : 0), run.low, run.high);
      own.high = std::clamp(top - (next == end ? 0 : clearance), own.low, run.high);
      if (clearance < doubt_at(top) && own.low > run.low && next != end)
        own.low = own.high = std::min<double>(key, run.high);
      if (holds_centre) own = {run.input, false, std::min(own.low, centre), std::max(own.high, centre)};
    }
    if (own = snapped(own); own.low <= own.high) {
      double value = std::clamp(centre, own.low, own.high);
      if (territory_.grid) value = snapped({run.input, false, value, own.high}).low;
      const bool is_wider = doubt_at(top) > 0 && territory_.ball.norm != Norm::kL0;
      price(variable.cells.emplace_back(key, own.low, own.high, value), variable, is_wider ? nearest : value);
    }
    if (next == end) return;
  }
}

/// Its cost is that of `least`.
void Cells::price(Cell& cell, const Variable& variable, double least) const {
  const Ball& ball = territory_.ball;
  for (const std::uint32_t input : variable.inputs) {
    const auto change_to = [&](double value) {
      return std::abs(variable.value_of(input, value) - ball.centre[input]) * ball.weights[input];
    };
    cell.change += change_to(cell.value);
    const double change = change_to(least);
    if (ball.norm == Norm::kL0) cell.cost += change > 0 ? 1 : 0;
    if (ball.norm == Norm::kL1) cell.cost += change;
    if (ball.norm == Norm::kL2) cell.cost += change * change;
  }
}

std::vector<double> Cells::point_at(std::span<const double> values) const {
  std::vector<double> point(variable_of_.size());
  for (std::uint32_t input = 0; input < point.size(); ++input)
    point[input] = variables_[variable_of_[input]].value_of(input, values[variable_of_[input]]);
  return point;
}

double Cells::clear_value(int variable, const Cell& cell) const {
  constexpr double kBlurs = 4;
  if (cell.change == 0 || cell.low == cell.high) return cell.value;
  const double inward = cell.value - cell.low < cell.high - cell.value ? 1 : -1;
  const double blur = blur_at(cell.value, forest_.cuts[variables_[variable].inputs[0]]);
  return rounded(variable, cell, cell.value + inward * std::min(kBlurs * blur, cell.high / 2 - cell.low / 2),
                 -inward);
}

double Cells::rounded(int variable, const Cell& cell, double value, double direction) const {
  value = std::clamp(value, cell.low, cell.high);
  const std::uint32_t input = variables_[variable].inputs[0];
  return direction > 0 ? snapped({input, false, value, cell.high}).low
                       : snapped({input, false, cell.low, value}).high;
}

}  // namespace harrow
