#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace harrow {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The closed interval that a clause allows one input.
struct Bound {
  std::uint32_t input = 0;
  /// An end came from `<` or `>`, and has been moved inward by one double.
  bool strict = false;
  double low = -kInfinity;
  double high = kInfinity;
};

/// One step of an arithmetic expression in postfix order. The operators take two operands, kNegate one.
struct Symbol {
  enum class Kind : std::uint8_t { kNumber, kInput, kOutput, kNegate, kAdd, kSubtract, kMultiply };
  Kind kind = Kind::kNumber;
  std::uint32_t index = 0;
  double number = 0;
};

struct LinearTerm {
  bool output = false;
  std::uint32_t index = 0;
  double coefficient = 0;
};

/// `greater >= lesser`, or `>` if strict.
struct Comparison {
  bool strict = false;
  /// Both sides as written, the greater first. Findings are judged by this.
  std::vector<Symbol> sides;
  /// `greater - lesser` as `offset` plus a sum of terms. The search follows this.
  std::vector<LinearTerm> terms;
  double offset = 0;
};

struct Choice;

/// An `and`: all of its parts hold.
struct Clause {
  std::vector<Bound> bounds;  // by rising input, one for each
  std::vector<Comparison> comparisons;
  std::vector<Choice> choices;
};

/// An `or`: at least one alternative holds.
struct Choice {
  std::vector<Clause> alternatives;
};

/// The unsafe region of a network. A point in it is a counterexample. The formula is kept as the tree that
/// was written; spec/targets.h walks its disjuncts without expanding it.
struct Spec {
  std::uint32_t inputs = 0;
  std::uint32_t outputs = 0;
  Clause formula;
};

/// Calls `visit` for `clause` and every clause under it.
template <typename Visit>
void for_each_clause(const Clause& clause, const Visit& visit) {
  visit(clause);
  for (const Choice& choice : clause.choices) {
    for (const Clause& alternative : choice.alternatives) for_each_clause(alternative, visit);
  }
}

}  // namespace harrow
