#pragma once

#include <optional>
#include <vector>

#include "spec/spec.h"

namespace harrow {

/// One side of a comparison.
struct Expression {
  std::vector<Symbol> postfix;
  /// That of its variables, or float64 if they differ. Missing for a constant.
  std::optional<ElementType> type;

  void add_variable(const Symbol& variable, ElementType declared) {
    postfix.push_back(variable);
    add_type(declared);
  }

  void add_type(ElementType other) { type = type.value_or(other) == other ? other : ElementType::kFloat64; }

  void clear() {
    postfix.clear();
    type.reset();
  }
};

/// Adds `greater >= lesser` (`>` if strict) to `clause`: as a bound if it sets one input against a constant,
/// else as a comparison. Throws InputError with the cause alone.
void add_comparison(Clause& clause, const Expression& greater, const Expression& lesser, bool strict);

/// Adds that output `greater` is at least output `lesser`, or above it if strict.
void add_ranking(Clause& clause, std::int64_t greater, std::int64_t lesser, bool strict);

/// Moves all parts of `other` into `clause`.
void absorb(Clause& clause, Clause&& other);

/// Sorts a finished clause's bounds, and intersects those of the same input.
void merge_bounds(Clause& clause);

/// Collects an `or`. Alternatives in a row that repeat one box come to share it.
class Alternatives {
 public:
  void add(Clause alternative);
  void add_to(Clause& clause) &&;

 private:
  Choice choice_;
  bool last_is_shared_ = false;  // the last alternative is a box around a choice
};

}  // namespace harrow
