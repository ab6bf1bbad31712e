#include "spec/property.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "spec/clause_builder.h"

namespace harrow {
namespace {

using Kind = Symbol::Kind;

/// Of a real input's range, the least by which two rows differ in it. At no distance the outputs tie, and the
/// search would settle there.
constexpr double kLeastStep = 1e-3;

Expression variable(Kind kind, std::uint32_t index, double plus = 0) {
  Expression sum{{{kind, index}}, ElementType::kFloat64};
  if (plus != 0) sum.postfix.insert(sum.postfix.end(), {{.number = plus}, {Kind::kAdd}});
  return sum;
}

Expression number(double value) {
  return {{{.number = value}}};
}

/// Adds to `any` that `greater` is above `lesser`, or at least that.
void add_case(Alternatives& any, const Expression& greater, const Expression& lesser, bool strict = true) {
  Clause one;
  add_comparison(one, greater, lesser, strict);
  any.add(std::move(one));
}

/// Whole numbers that follow each other are one interval, so that the gradient can lead through them.
void add_range(Clause& clause, std::uint32_t input, const Range& range, bool whole) {
  clause.bounds.push_back({.input = input, .low = range.low, .high = range.high});
  std::vector<Bound> runs;
  for (const double value : range.values) {
    if (runs.empty() || !whole || value != runs.back().high + 1)
      runs.push_back({.input = input, .low = value});
    runs.back().high = value;
  }
  if (runs.size() < 2) return;
  Alternatives any;
  for (const Bound& run : runs) any.add({.bounds = {run}});
  std::move(any).add_to(clause);
}

Spec spec_of(const Region& region, std::uint32_t outputs) {
  Spec spec{.inputs = static_cast<std::uint32_t>(region.ranges.size()),
            .outputs = outputs,
            .whole_inputs = region.whole,
            .input_names = region.names};
  spec.formula.bounds.reserve(spec.inputs);
  for (std::uint32_t input = 0; input < spec.inputs; ++input)
    add_range(spec.formula, input, region.ranges[input], std::ranges::binary_search(region.whole, input));
  return spec;
}

std::vector<std::uint32_t> chosen_of(const Scores& scores) {
  std::vector<std::uint32_t> all(scores.count);
  std::iota(all.begin(), all.end(), 0);
  return scores.chosen.empty() ? all : scores.chosen;
}

// In these three, the network's outputs begin at `first`.

void add_side(Clause& clause, const Scores& scores, std::uint32_t first, std::int64_t label) {
  const Expression score = variable(Kind::kOutput, first + scores.count - 1);
  const Expression cutoff = number(scores.cutoff.value());
  add_comparison(clause, label == 1 ? score : cutoff, label == 1 ? cutoff : score, /*strict=*/label == 1);
}

void add_win(Clause& clause, const Scores& scores, std::uint32_t first, std::int64_t label) {
  if (scores.cutoff) return add_side(clause, scores, first, label);
  for (std::int64_t rival = 0; rival < scores.count; ++rival) {
    if (rival != label) add_ranking(clause, first + label, first + rival, /*strict=*/true);
  }
}

void add_loss(Clause& clause, const Scores& scores, std::uint32_t first, std::int64_t label, bool strict) {
  if (scores.cutoff) return add_side(clause, scores, first, 1 - label);
  Alternatives rivals;
  for (std::uint32_t rival = 0; rival < scores.count; ++rival) {
    if (rival != label)
      add_case(rivals, variable(Kind::kOutput, first + rival),
               variable(Kind::kOutput, first + static_cast<std::uint32_t>(label)), strict);
  }
  std::move(rivals).add_to(clause);
}

/// A tie is no difference, as it may be broken either way.
void add_difference(Clause& clause, const Scores& scores, const Likeness& likeness) {
  Alternatives any;
  const auto parts = [&](std::uint32_t winner, std::int64_t label) {
    Clause one;
    add_win(one, scores, winner, label);
    add_loss(one, scores, scores.count - winner, label, /*strict=*/true);
    any.add(std::move(one));
  };
  if (const std::optional<double>& tolerance = likeness.tolerance) {
    for (const std::uint32_t i : chosen_of(scores)) {
      add_case(any, variable(Kind::kOutput, scores.count + i), variable(Kind::kOutput, i, *tolerance));
      add_case(any, variable(Kind::kOutput, i), variable(Kind::kOutput, scores.count + i, *tolerance));
    }
  } else if (likeness.label >= 0) {
    parts(0, likeness.label);
    parts(scores.count, likeness.label);
  } else {
    for (std::int64_t label = 0; label < scores.classes(); ++label) parts(0, label);
  }
  std::move(any).add_to(clause);
}

std::vector<NetworkDeclaration> both_of(const NetworkDeclaration& network, const char* second_source) {
  std::vector<NetworkDeclaration> both(2, network);
  for (NetworkDeclaration& one : both) {
    one.name = &one == both.data() ? "f" : "g";
    one.source = &one == both.data() ? "f" : second_source;
    for (auto* tensors : {&one.inputs, &one.outputs}) {
      for (Declaration& tensor : *tensors) tensor.name += "_" + one.name;
    }
  }
  return both;
}

void add_equality(Clause& clause, std::uint32_t first, std::uint32_t second) {
  add_comparison(clause, variable(Kind::kInput, first), variable(Kind::kInput, second), /*strict=*/false);
  add_comparison(clause, variable(Kind::kInput, second), variable(Kind::kInput, first), /*strict=*/false);
}

Spec two_rows(const Region& region, const Scores& scores, const NetworkDeclaration& network,
              std::span<const Variation> variations) {
  Spec spec = spec_of(region, 2 * scores.count);
  spec.networks = both_of(network, "f");
  const std::uint32_t width = std::exchange(spec.inputs, 2 * spec.inputs);
  for (std::uint32_t input = 0; input < width; ++input) {
    const Range& range = region.ranges[input];
    const auto varied = std::ranges::find(variations, input, &Variation::input);
    const bool whole = std::ranges::binary_search(region.whole, input);
    add_range(spec.formula, width + input,
              varied != variations.end() ? varied->second : Range{range.low, range.high}, whole);
    if (varied == variations.end() && range.low < range.high)
      add_equality(spec.formula, input, width + input);
    if (whole) spec.whole_inputs.push_back(width + input);
  }
  for (const auto& [input, name] : region.names) spec.input_names[width + input] = name + "'";
  return spec;
}

}  // namespace

std::int64_t Scores::class_of(std::span<const double> values) const {
  if (cutoff) return values[count - 1] > *cutoff ? 1 : 0;
  return std::ranges::max_element(values.first(count)) - values.begin();
}

Spec keeps_class(const Region& region, const Scores& scores, std::int64_t label) {
  Spec spec = spec_of(region, scores.count);
  add_loss(spec.formula, scores, 0, label, /*strict=*/false);
  return spec;
}

Spec stays_within(const Region& region, const Scores& scores, std::span<const Range> limits) {
  Spec spec = spec_of(region, scores.count);
  Alternatives any;
  for (const std::uint32_t i : chosen_of(scores)) {
    if (std::isfinite(limits[i].high)) add_case(any, variable(Kind::kOutput, i), number(limits[i].high));
    if (std::isfinite(limits[i].low)) add_case(any, number(limits[i].low), variable(Kind::kOutput, i));
  }
  std::move(any).add_to(spec.formula);
  return spec;
}

Spec agrees(const Region& region, const Scores& scores, const NetworkDeclaration& network,
            const Likeness& likeness) {
  Spec spec = spec_of(region, 2 * scores.count);
  spec.networks = both_of(network, "g");
  spec.networks[1].shares_inputs = true;
  add_difference(spec.formula, scores, likeness);
  return spec;
}

Spec ignores(const Region& region, const Scores& scores, const NetworkDeclaration& network,
             std::span<const Variation> variations, const Likeness& likeness) {
  Spec spec = two_rows(region, scores, network, variations);
  add_difference(spec.formula, scores, likeness);
  return spec;
}

Spec is_monotonic(const Region& region, const Scores& scores, const NetworkDeclaration& network,
                  std::span<const Variation> variations, std::span<const double> tolerances) {
  Spec spec = two_rows(region, scores, network, variations);
  const std::uint32_t width = spec.inputs / 2;
  Alternatives moves;
  for (const Variation& moved : variations) {
    Clause one;
    const bool whole = std::ranges::binary_search(region.whole, moved.input);
    const double step = whole ? 1 : kLeastStep * (moved.second.high - moved.second.low);
    const auto [lower, higher] = moved.direction > 0 ? std::pair(0U, width) : std::pair(width, 0U);
    add_comparison(one, variable(Kind::kInput, higher + moved.input),
                   variable(Kind::kInput, lower + moved.input, step), /*strict=*/false);
    for (const Variation& other : variations) {
      if (&other != &moved) add_equality(one, other.input, width + other.input);
    }
    moves.add(std::move(one));
  }
  std::move(moves).add_to(spec.formula);
  Alternatives falls;
  for (const std::uint32_t i : chosen_of(scores))
    add_case(falls, variable(Kind::kOutput, i), variable(Kind::kOutput, scores.count + i, tolerances[i]));
  std::move(falls).add_to(spec.formula);
  return spec;
}

}  // namespace harrow
