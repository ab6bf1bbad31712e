#pragma once

#include <array>
#include <vector>

#include "spec/clause_builder.h"
#include "support/limits.h"

namespace harrow {

/// The `ite`, `abs`, `min` and `max` of an assertion. Each is first a placeholder in its expression, and a
/// comparison is then split into one for each of its cases.
class Piecewise {
 public:
  /// These return the placeholder.
  Symbol extreme(bool greatest, Expression first, Expression second);
  Symbol choice(Clause holds, Clause fails, Expression chosen, Expression otherwise);

  /// As the free function, for expressions that may have placeholders.
  void add_comparison(Clause& clause, const Expression& greater, const Expression& lesser, bool strict);

  /// The placeholders are no longer used.
  void clear() { terms_.clear(); }

 private:
  struct Cases {
    enum class Kind : std::uint8_t { kGreatest, kLeast, kChoice };
    Kind kind;
    std::array<Expression, 2> values;
    /// For a choice: when each value holds.
    std::array<Clause, 2> conditions;
  };

  Symbol add(Cases cases);
  void split(Clause& clause, const Expression& greater, const Expression& lesser, bool strict, int depth);
  void spend(size_t symbols);

  std::vector<Cases> terms_;
  size_t room_ = limits::kCaseSymbols;
};

}  // namespace harrow
