#include "property/formulas.h"

#include <algorithm>

#include "property/model_facts.h"
#include "support/error.h"

namespace harrow::formulas {
namespace {

/// Where no sample gives a class to start from, each class takes a comparison with every other.
constexpr std::int64_t kMostClassesOnBox = 256;

Expression variable(Symbol::Kind kind, std::uint32_t index, double plus) {
  Expression sum{{{kind, index}}, ElementType::kFloat64};
  if (plus != 0) sum.postfix.insert(sum.postfix.end(), {{.number = plus}, {Symbol::Kind::kAdd}});
  return sum;
}

void add_side(Clause& clause, const Scores& scores, std::uint32_t first, std::int64_t label) {
  const Expression score = output(first + scores.count - 1);
  const Expression cutoff = number(scores.cutoff.value());
  add_comparison(clause, label == 1 ? score : cutoff, label == 1 ? cutoff : score, /*strict=*/label == 1);
}

void add_win(Clause& clause, const Scores& scores, std::uint32_t first, std::int64_t label) {
  if (scores.cutoff) return add_side(clause, scores, first, label);
  for (std::int64_t rival = 0; rival < scores.count; ++rival) {
    if (rival != label) add_ranking(clause, first + label, first + rival, /*strict=*/true);
  }
}

/// One half of `inputs` is all 0, and the other has the 1. To list each case whole would take the square of
/// their number.
void add_one_of(Clause& clause, std::span<const std::uint32_t> inputs, bool may_be_empty,
                const InputSpace& space, std::uint32_t first) {
  Alternatives any;
  const auto add_way = [&](std::span<const std::uint32_t> zeros, std::span<const std::uint32_t> rest) {
    Clause one;
    const auto hold = [&](std::uint32_t input, double flag) {
      const double value = space.normalized(flag, input);
      one.bounds.push_back({.input = first + input, .low = value, .high = value});
    };
    for (const std::uint32_t input : zeros) hold(input, 0);
    if (rest.size() == 1) hold(rest[0], 1);
    if (rest.size() > 1) add_one_of(one, rest, /*may_be_empty=*/false, space, first);
    merge_bounds(one);
    any.add(std::move(one));
  };
  const size_t half = inputs.size() / 2;
  add_way(inputs.subspan(half), inputs.first(half));
  add_way(inputs.first(half), inputs.subspan(half));
  if (may_be_empty) add_way(inputs, {});
  std::move(any).add_to(clause);
}

}  // namespace

Expression output(std::uint32_t index, double plus) {
  return variable(Symbol::Kind::kOutput, index, plus);
}

Expression input(std::uint32_t index, double plus) {
  return variable(Symbol::Kind::kInput, index, plus);
}

Expression number(double value) {
  return {{{.number = value}}};
}

void add_case(Alternatives& any, const Expression& greater, const Expression& lesser, bool strict) {
  Clause one;
  add_comparison(one, greater, lesser, strict);
  any.add(std::move(one));
}

Spec blank_spec(const Premise& premise) {
  if (!premise.space.columns().empty()) return spec_over(premise, premise.extent());
  return {.inputs = static_cast<std::uint32_t>(premise.space.inputs()), .outputs = premise.scores.count};
}

Spec spec_over(const Premise& premise, const Extent& extent) {
  const Columns& columns = premise.space.columns();
  Spec spec{.inputs = static_cast<std::uint32_t>(columns.size()), .outputs = premise.scores.count};
  spec.formula.bounds.reserve(spec.inputs);
  for (std::uint32_t input = 0; input < spec.inputs; ++input) {
    if (!columns[input].name.empty()) spec.input_names[input] = columns[input].name;
    if (columns[input].is_whole) spec.whole_inputs.push_back(input);
    const OneHot* group = columns[input].group.get();
    add_range(spec.formula, input,
              group != nullptr ? Range{extent.low[input], extent.high[input]} : extent.range(input),
              columns[input].is_whole);
    if (group != nullptr && group->inputs[0] == input && extent.low[input] < extent.high[input])
      add_one_hot(spec.formula, *group, premise.space, 0);
  }
  return spec;
}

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

void add_one_hot(Clause& clause, const OneHot& group, const InputSpace& space, std::uint32_t first) {
  add_one_of(clause, group.inputs, group.may_be_empty, space, first);
}

void add_loss(Clause& clause, const Scores& scores, std::uint32_t first, std::int64_t label, bool strict) {
  if (scores.cutoff) return add_side(clause, scores, first, 1 - label);
  Alternatives rivals;
  for (std::uint32_t rival = 0; rival < scores.count; ++rival) {
    if (rival != label)
      add_case(rivals, output(first + rival), output(first + static_cast<std::uint32_t>(label)), strict);
  }
  std::move(rivals).add_to(clause);
}

void add_second_network(Spec& spec, const Premise& premise, const char* source) {
  spec.outputs *= 2;
  spec.networks.assign(2, declaration_of(premise.model(), premise.point()));
  for (NetworkDeclaration& one : spec.networks) {
    one.name = &one == spec.networks.data() ? "f" : "g";
    one.source = &one == spec.networks.data() ? "f" : source;
    for (auto* tensors : {&one.inputs, &one.outputs}) {
      for (Declaration& tensor : *tensors) tensor.name += "_" + one.name;
    }
  }
}

/// A tie is no difference, as it may be broken either way. Around a sample, one of the two gives its class.
void add_difference(Clause& clause, const Premise& premise) {
  const Scores& scores = premise.scores;
  Alternatives any;
  const auto parts = [&](std::uint32_t winner, std::int64_t label) {
    Clause one;
    add_win(one, scores, winner, label);
    add_loss(one, scores, scores.count - winner, label, /*strict=*/true);
    any.add(std::move(one));
  };
  if (const std::optional<double>& tolerance = premise.terms.tolerance) {
    for (const std::uint32_t i : scores.chosen) {
      add_case(any, output(scores.count + i), output(i, *tolerance));
      add_case(any, output(i), output(scores.count + i, *tolerance));
    }
  } else if (!premise.sample.empty()) {
    const std::int64_t label = scores.class_of(premise.own_answer().ranking());
    parts(0, label);
    parts(scores.count, label);
  } else if (scores.classes() <= kMostClassesOnBox) {
    for (std::int64_t label = 0; label < scores.classes(); ++label) parts(0, label);
  } else {
    reject(premise.place, "on a box, classes can be compared only up to {}; give --tolerance, or --data",
           kMostClassesOnBox);
  }
  std::move(any).add_to(clause);
}

}  // namespace harrow::formulas
