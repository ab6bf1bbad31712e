#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "spec/declarations.h"
#include "spec/task_margin.h"

namespace harrow {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The closed interval that a clause allows one input.
struct Bound {
  std::uint32_t input = 0;
  /// An end came from `<` or `>`, and has been moved inward by one double.
  bool strict = false;
  double low = -kInfinity;
  double high = kInfinity;

  bool operator==(const Bound&) const = default;
};

/// One step of an arithmetic expression in postfix order. The operators take two operands, kNegate one.
struct Symbol {
  enum class Kind : std::uint8_t { kNumber, kInput, kOutput, kNegate, kAdd, kSubtract, kMultiply, kDivide };
  Kind kind = Kind::kNumber;
  std::uint32_t index = 0;
  double number = 0;
};

/// A variable times a coefficient. A product of variables is a term and the factors that follow it.
struct Term {
  bool output = false;
  /// It multiplies the term before it, and its own coefficient is 1.
  bool factor = false;
  std::uint32_t index = 0;
  double coefficient = 0;

  auto operator<=>(const Term&) const = default;
};

/// `greater >= lesser`, or `>` if strict.
struct Comparison {
  bool strict = false;
  /// The declared type of its variables, in whose arithmetic it must hold too.
  ElementType arithmetic = ElementType::kFloat64;
  /// Both sides as written, the greater first. Findings are judged by this.
  std::vector<Symbol> sides;
  /// `greater - lesser` as `offset` plus a sum of terms. The search follows this.
  std::vector<Term> terms;
  double offset = 0;

  [[nodiscard]] bool is_linear_in_inputs() const {
    return !terms.empty() && std::ranges::none_of(terms, [](const Term& t) { return t.output || t.factor; });
  }
};

struct Choice;

/// An `and`: all of its parts hold.
struct Clause {
  std::vector<Bound> bounds;  // by rising input, one for each
  std::vector<Comparison> comparisons;
  std::vector<Choice> choices;
  /// Further bounds that follow from the comparisons. They shape the search's box, and are never judged.
  std::vector<Bound> implied;
  /// Only a formula's root may have one. It must be 0 or more.
  std::shared_ptr<const TaskMargin> task;
};

/// An `or`: at least one alternative holds.
struct Choice {
  std::vector<Clause> alternatives;
};

/// How a row from data uses its model, where the numbers of its variables do not say.
struct ModelUse {
  /// Of the input, if each sample has its own. Else empty.
  Shape shape;
  /// Those that are read, by name. If empty, their sizes tell.
  std::vector<std::string> outputs;
  /// The model takes each sample with a mean of 0 and a variance of 1.
  bool standardizes = false;
};

/// The unsafe region of a network. A point in it is a counterexample. The formula is kept as the tree that
/// was written; spec/disjuncts.h walks its disjuncts without expanding it.
struct Spec {
  /// Variables are numbered through their tensors in row-major order, one network after the other. A
  /// network's hidden tensors count as outputs, and come before its others.
  std::uint32_t inputs = 0;
  std::uint32_t outputs = 0;
  Clause formula;
  /// Empty in VNN-LIB 1.0.
  std::vector<NetworkDeclaration> networks;
  /// The variables that must be whole numbers, whatever their type in the model. Rising.
  std::vector<std::uint32_t> whole_inputs;
  std::vector<std::uint32_t> whole_outputs;
  /// The inputs that have names of their own, as a table's columns do.
  std::map<std::uint32_t, std::string> input_names;
  /// It speaks of classes, and a model's own label says which wins. The scores only guide the search.
  bool heeds_labels = false;
  /// Some input is held at kMissing.
  bool has_gaps = false;
  ModelUse use;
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
