#include "spec/describe.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "spec/disjuncts.h"
#include "spec/implied_bounds.h"
#include "spec/variables.h"
#include "support/text.h"

namespace harrow {
namespace {

constexpr size_t kShown = 4;

/// The terms of one sign as a sum, with `constant` if that is not zero.
std::string describe_side(const Spec& spec, const Comparison& comparison, double sign, double constant) {
  std::vector<std::string> parts;
  double size = 0;
  for (const Term& term : comparison.terms) {
    if (!term.factor) size = term.coefficient * sign;
    if (size <= 0) continue;
    if (!term.factor) parts.push_back(size == 1 ? "" : fmt::format("{:g}", size));
    parts.back() += (parts.back().empty() ? "" : " ") + variable_name(spec, term.output, term.index);
  }
  if (parts.size() > kShown) {
    parts.resize(kShown);
    parts.emplace_back("...");
  }
  if (constant != 0 || parts.empty()) parts.push_back(fmt::format("{:g}", constant + 0.0));
  return fmt::format("{}", fmt::join(parts, " + "));
}

std::string describe(const Spec& spec, const Disjunct& disjunct) {
  std::vector<std::string> parts;
  std::int64_t total = 0;
  for (const Clause* clause : disjunct) {
    for (const Comparison& comparison : clause->comparisons) {
      if (total++ < static_cast<std::int64_t>(kShown)) parts.push_back(describe(spec, comparison));
    }
  }
  if (total > std::ssize(parts)) parts.push_back(fmt::format("{} more", total - std::ssize(parts)));
  return parts.empty() ? "any output" : fmt::format("{}", fmt::join(parts, " and "));
}

std::string describe_region(const Spec& spec, const Disjuncts& disjuncts) {
  std::int64_t free = 0;
  double widest = 0;
  for (const Bound& range : sparse_hull(spec.formula)) {
    if (range.low > range.high)
      return fmt::format("none, as the bounds of {} contradict each other",
                         variable_name(spec, /*output=*/false, range.input));
    free += range.low < range.high ? 1 : 0;
    widest = std::max(widest, range.high - range.low);
  }
  return fmt::format("{} free and {} pinned, in {}, at most {:g} wide", free, spec.inputs - free,
                     disjuncts.share_one_box() ? "one box" : "several boxes", widest);
}

}  // namespace

std::string describe(const Spec& spec, const Comparison& comparison) {
  const bool flipped =
      std::ranges::none_of(comparison.terms, [](const Term& t) { return !t.factor && t.coefficient > 0; });
  const double sign = flipped ? -1 : 1;
  return fmt::format("{} {}{} {}", describe_side(spec, comparison, sign, 0), flipped ? '<' : '>',
                     comparison.strict ? "" : "=",
                     describe_side(spec, comparison, -sign, -sign * comparison.offset));
}

std::string describe(const Spec& spec, const Disjunct& disjunct, const Valuation& values) {
  std::vector<std::pair<double, const Comparison*>> met;
  for (const Clause* clause : disjunct) {
    for (const Comparison& comparison : clause->comparisons) {
      if (std::ranges::any_of(comparison.terms, &Term::output))
        met.emplace_back(judge(comparison, values).margin, &comparison);
    }
  }
  if (met.empty()) return "";
  std::ranges::stable_sort(met, {}, [](const auto& one) { return one.first; });
  std::vector<std::string> parts;
  std::vector<std::string> facts;
  for (const auto& [margin, comparison] : std::span(met).first(std::min(met.size(), kShown))) {
    parts.push_back(describe(spec, *comparison));
    for (const Term& term : std::span(comparison->terms).first(std::min(comparison->terms.size(), kShown))) {
      std::string fact = fmt::format("{} = {:.6g}", variable_name(spec, term.output, term.index),
                                     (term.output ? values.outputs : values.inputs)[term.index]);
      if (std::ranges::count(facts, fact) == 0) facts.push_back(std::move(fact));
    }
  }
  if (met.size() > kShown) parts.push_back(fmt::format("{} more", met.size() - kShown));
  return fmt::format("{}, as {}", fmt::join(parts, " and "), fmt::join(facts, ", "));
}

std::vector<std::string> describe(const Spec& spec) {
  const Disjuncts disjuncts(spec.formula);
  std::vector<std::string> lines = {
      "inputs: " + describe_region(spec, disjuncts),
      fmt::format("unsafe: {}{}", disjuncts.count() == Disjuncts::kCountless ? "at least " : "",
                  count_of(static_cast<std::int64_t>(disjuncts.count()), "disjunct"))};
  for (size_t index = 0; index < std::min<std::uint64_t>(kShown, disjuncts.count()); ++index) {
    lines.push_back(fmt::format("  {} {}", index == 0 ? "  " : "or", describe(spec, disjuncts.at(index))));
  }
  if (disjuncts.count() > kShown) lines.emplace_back("  or ...");
  return lines;
}

}  // namespace harrow
