#include "spec/piecewise.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harrow/error.h"
#include "spec/polynomial.h"

namespace harrow {
namespace {

/// A placeholder is an output with a number that no variable has.
constexpr std::uint32_t kFirstPlaceholder = 1U << 30;
/// What a clause or a comparison costs beside its symbols.
constexpr size_t kOverhead = 16;

bool is_placeholder(const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::kOutput && symbol.index >= kFirstPlaceholder;
}

Expression substituted(const Expression& side, std::uint32_t placeholder, const Expression& value) {
  Expression result{.type = side.type};
  for (const Symbol& symbol : side.postfix) {
    if (!is_placeholder(symbol) || symbol.index != placeholder) {
      result.postfix.push_back(symbol);
      continue;
    }
    result.postfix.insert(result.postfix.end(), value.postfix.begin(), value.postfix.end());
    if (value.type) result.add_type(*value.type);
  }
  return result;
}

/// Above 0 if `greater - lesser` rises with the placeholder wherever the variables lie, below if it falls,
/// else 0.
double slope_of(std::uint32_t placeholder, const Expression& greater, const Expression& lesser) {
  std::vector<Symbol> sides = greater.postfix;
  sides.insert(sides.end(), lesser.postfix.begin(), lesser.postfix.end());
  std::vector<Term> terms;
  try {
    terms = expand_difference(sides).terms;
  } catch (const InputError&) {
    return 0;  // it is a divisor
  }
  const auto is_it = [&](const Term& term) { return term.output && term.index == placeholder; };
  if (std::ranges::count_if(terms, is_it) != 1) return 0;
  const auto term = std::ranges::find_if(terms, is_it);
  return term->factor || (term + 1 != terms.end() && term[1].factor) ? 0 : term->coefficient;
}

size_t size_of(const Clause& whole) {
  size_t size = 0;
  for_each_clause(whole, [&](const Clause& clause) {
    size += kOverhead + clause.bounds.size();
    for (const Comparison& comparison : clause.comparisons)
      size += kOverhead + comparison.sides.size() + comparison.terms.size();
  });
  return size;
}

}  // namespace

Symbol Piecewise::extreme(bool greatest, Expression first, Expression second) {
  return add(
      {greatest ? Cases::Kind::kGreatest : Cases::Kind::kLeast, {std::move(first), std::move(second)}});
}

Symbol Piecewise::choice(Clause holds, Clause fails, Expression chosen, Expression otherwise) {
  return add({Cases::Kind::kChoice,
              {std::move(chosen), std::move(otherwise)},
              {std::move(holds), std::move(fails)}});
}

Symbol Piecewise::add(Cases cases) {
  terms_.push_back(std::move(cases));
  return {Symbol::Kind::kOutput, kFirstPlaceholder + static_cast<std::uint32_t>(terms_.size()) - 1};
}

void Piecewise::add_comparison(Clause& clause, const Expression& greater, const Expression& lesser,
                               bool strict) {
  if (terms_.empty()) return harrow::add_comparison(clause, greater, lesser, strict);
  room_ += limits::kGrowth * (greater.postfix.size() + lesser.postfix.size());
  split(clause, greater, lesser, strict, 0);
}

void Piecewise::split(Clause& clause, const Expression& greater, const Expression& lesser, bool strict,
                      int depth) {
  spend(depth > limits::kNesting ? SIZE_MAX : kOverhead + greater.postfix.size() + lesser.postfix.size());
  auto first = std::ranges::find_if(greater.postfix, is_placeholder);
  if (first == greater.postfix.end()) {
    first = std::ranges::find_if(lesser.postfix, is_placeholder);
    if (first == lesser.postfix.end()) return harrow::add_comparison(clause, greater, lesser, strict);
  }
  const std::uint32_t placeholder = first->index;
  const Cases& cases = terms_[placeholder - kFirstPlaceholder];
  // A maximum is at most some number if both of its values are, and at least that if either is.
  const double slope = cases.kind == Cases::Kind::kChoice ? 0 : slope_of(placeholder, greater, lesser);
  const bool needs_both = cases.kind == Cases::Kind::kGreatest ? slope < 0 : slope > 0;
  Alternatives any;
  for (const size_t which : {0, 1}) {
    spend(size_of(cases.conditions[which]));
    Clause one = cases.conditions[which];
    if (cases.kind != Cases::Kind::kChoice && !std::islessgreater(slope, 0.0)) {
      const size_t higher = cases.kind == Cases::Kind::kGreatest ? which : 1 - which;
      split(one, cases.values[higher], cases.values[1 - higher], /*strict=*/false, depth + 1);
    }
    split(needs_both ? clause : one, substituted(greater, placeholder, cases.values[which]),
          substituted(lesser, placeholder, cases.values[which]), strict, depth + 1);
    if (!needs_both) any.add(std::move(one));
  }
  if (!needs_both) std::move(any).add_to(clause);
}

void Piecewise::spend(size_t symbols) {
  if (symbols > room_) {
    throw InputError(
        fmt::format("its abs and ite have too many cases together; the limit is {} symbols for all",
                    limits::kCaseSymbols));
  }
  room_ -= symbols;
}

}  // namespace harrow
