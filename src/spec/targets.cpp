#include "spec/targets.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <sstream>

#include "harrow/error.h"
#include "spec/clause_builder.h"
#include "spec/disjuncts.h"
#include "support/text.h"

namespace harrow {
namespace {

/// Each target takes a comparison with every other class.
constexpr std::int64_t kMostComparisons = 1 << 18;

struct Contest {
  std::int64_t rival;
  std::int64_t label;
};

std::optional<Contest> contest_in(const Disjunct& disjunct) {
  const Comparison* only = nullptr;
  for (const Clause* clause : disjunct) {
    if (clause->comparisons.size() > (only == nullptr ? 1 : 0)) return std::nullopt;
    if (!clause->comparisons.empty()) only = clause->comparisons.data();
  }
  if (only == nullptr || only->offset != 0 || only->terms.size() != 2) return std::nullopt;
  const auto [lesser, greater] = std::ranges::minmax(only->terms, {}, &Term::coefficient);
  if (!greater.output || !lesser.output || only->terms[1].factor || greater.coefficient <= 0 ||
      lesser.coefficient != -greater.coefficient)
    return std::nullopt;
  return Contest{greater.index, lesser.index};
}

TargetedSpec without_choices(const Spec& spec) {
  const Clause& root = spec.formula;
  return {{spec.inputs,
           spec.outputs,
           {root.bounds, root.comparisons, {Choice{}}, root.implied},
           spec.networks,
           spec.whole_inputs,
           spec.whole_outputs,
           spec.input_names,
           spec.heeds_labels}};
}

/// Adds what `disjunct` asks beyond its root as one more alternative, and returns that.
Clause& add_target(TargetedSpec& targeted, std::int64_t target, const Disjunct& disjunct) {
  Clause joined;
  for (const Clause* clause : std::span(disjunct).subspan(1)) {
    absorb(joined, {clause->bounds, clause->comparisons});
    joined.implied.insert(joined.implied.end(), clause->implied.begin(), clause->implied.end());
  }
  merge_bounds(joined);
  targeted.targets.push_back(target);
  return targeted.spec.formula.choices[0].alternatives.emplace_back(std::move(joined));
}

}  // namespace

std::optional<std::int64_t> label_of(const Spec& spec) {
  const Disjuncts disjuncts(spec.formula);
  if (spec.networks.size() > 1 || disjuncts.count() >= spec.outputs) return std::nullopt;
  std::optional<std::int64_t> label;
  for (std::uint64_t index = 0; index < disjuncts.count(); ++index) {
    const std::optional<Contest> contest = contest_in(disjuncts.at(index));
    if (!contest || label.value_or(contest->label) != contest->label) return std::nullopt;
    label = contest->label;
  }
  return label;
}

std::int64_t best_rival(std::span<const double> scores, std::int64_t label) {
  std::int64_t best = label == 0 ? 1 : 0;
  for (std::int64_t rival = best; rival < std::ssize(scores); ++rival) {
    if (rival != label && (scores[rival] > scores[best] || std::isnan(scores[best]))) best = rival;
  }
  return best;
}

Selection Selection::parse(std::string_view text, std::int64_t least) {
  if (lowercase(trim(text)) == "all") return {.all = true};
  Selection selection;
  std::istringstream items{std::string(text)};
  for (std::string item; std::getline(items, item, ',');) {
    const std::string_view word = trim(item);
    std::int64_t number = 0;
    const auto [end, fault] = std::from_chars(word.begin(), word.end(), number);
    if (end != word.end() || fault != std::errc() || number < least) {
      throw InputError(fmt::format("expected all, or numbers from {} with commas between them, found {}",
                                   least, excerpt(text)));
    }
    if (std::ranges::count(selection.numbers, number) == 0) selection.numbers.push_back(number);
  }
  std::ranges::sort(selection.numbers);
  return selection;
}

std::string Selection::text() const {
  return all ? "all" : fmt::format("{}", fmt::join(numbers, ","));
}

TargetedSpec target_classes(const Spec& spec, const Selection& classes) {
  if (!label_of(spec))
    throw InputError("--target needs a spec in which other classes overtake one label; try --disjuncts");
  if (!classes.all && classes.numbers.back() >= spec.outputs)
    throw InputError(fmt::format("--target {}: there are only {} classes, counted from 0",
                                 classes.numbers.back(), spec.outputs));
  const Disjuncts disjuncts(spec.formula);
  std::map<std::int64_t, Disjunct> by_rival;
  for (std::uint64_t index = 0; index < disjuncts.count(); ++index) {
    const std::int64_t rival = contest_in(disjuncts.at(index)).value().rival;
    if (classes.all || std::ranges::binary_search(classes.numbers, rival))
      by_rival.emplace(rival, disjuncts.at(index));
  }
  if (std::ssize(by_rival) * spec.outputs > kMostComparisons)
    throw InputError(fmt::format("--target: with {} classes, choose at most {}", spec.outputs,
                                 kMostComparisons / spec.outputs));
  TargetedSpec targeted = without_choices(spec);
  for (const auto& [rival, disjunct] : by_rival) {
    Clause& wins = add_target(targeted, rival, disjunct);
    for (std::int64_t other = 0; other < spec.outputs; ++other) {
      if (other != rival) add_ranking(wins, rival, other, /*strict=*/true);
    }
  }
  return targeted;
}

TargetedSpec target_disjuncts(const Spec& spec, const Selection& chosen) {
  const Disjuncts disjuncts(spec.formula);
  const auto count = static_cast<std::int64_t>(disjuncts.count());
  if (disjuncts.count() >= Disjuncts::kCountless || (chosen.all && !disjuncts.listable()))
    throw InputError("--disjuncts: the spec has too many to list");
  if (!chosen.all && chosen.numbers.back() > count)
    throw InputError(fmt::format("--disjuncts {}: the spec has only {}", chosen.numbers.back(), count));
  TargetedSpec targeted = without_choices(spec);
  for (std::int64_t i = 0; i < (chosen.all ? count : std::ssize(chosen.numbers)); ++i) {
    const std::int64_t number = chosen.all ? i + 1 : chosen.numbers[i];
    add_target(targeted, number, disjuncts.at(number - 1));
  }
  return targeted;
}

}  // namespace harrow
