#include "spec/clause_builder.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>

#include "spec/judge.h"

namespace harrow {
namespace {

using Kind = Symbol::Kind;

struct Linear {
  std::vector<LinearTerm> terms;
  double offset = 0;

  void scale(double factor) {
    offset *= factor;
    for (LinearTerm& term : terms) term.coefficient *= factor;
  }

  void add(const Linear& other, double sign) {
    offset += sign * other.offset;
    for (const LinearTerm& term : other.terms)
      terms.push_back({term.output, term.index, sign * term.coefficient});
  }
};

/// `greater - lesser`, or nothing if two variables are multiplied.
std::optional<Linear> linearize(std::span<const Symbol> sides) {
  std::vector<Linear> stack;
  for (const Symbol& symbol : sides) {
    if (symbol.kind == Kind::kNumber) {
      stack.push_back({{}, symbol.number});
    } else if (symbol.kind == Kind::kInput || symbol.kind == Kind::kOutput) {
      stack.push_back({{{symbol.kind == Kind::kOutput, symbol.index, 1}}, 0});
    } else if (symbol.kind == Kind::kNegate) {
      stack.back().scale(-1);
    } else {
      Linear right = std::move(stack.back());
      stack.pop_back();
      Linear& left = stack.back();
      if (symbol.kind != Kind::kMultiply) {
        left.add(right, symbol.kind == Kind::kAdd ? 1 : -1);
        continue;
      }
      if (!right.terms.empty()) std::swap(left, right);
      if (!right.terms.empty()) return std::nullopt;
      left.scale(right.offset);
    }
  }
  stack[0].add(stack[1], -1);
  return std::move(stack[0]);
}

bool is_lone_input(std::span<const Symbol> side) {
  return side.size() == 1 && side[0].kind == Kind::kInput;
}

bool is_constant(std::span<const Symbol> side) {
  return std::ranges::none_of(
      side, [](const Symbol& s) { return s.kind == Kind::kInput || s.kind == Kind::kOutput; });
}

template <typename T>
void move_onto(std::vector<T>& target, std::vector<T>& source) {
  target.insert(target.end(), std::make_move_iterator(source.begin()), std::make_move_iterator(source.end()));
}

}  // namespace

bool add_comparison(Clause& clause, std::span<const Symbol> greater, std::span<const Symbol> lesser,
                    bool strict) {
  const auto limit = [&](std::span<const Symbol> side, double inward) {
    const double value = evaluate_constant(side);
    return strict ? std::nextafter(value, inward) : value;
  };
  if (is_lone_input(greater) && is_constant(lesser)) {
    clause.bounds.push_back({.input = greater[0].index, .strict = strict, .low = limit(lesser, kInfinity)});
    return true;
  }
  if (is_lone_input(lesser) && is_constant(greater)) {
    clause.bounds.push_back({.input = lesser[0].index, .strict = strict, .high = limit(greater, -kInfinity)});
    return true;
  }
  std::vector<Symbol> sides;
  sides.reserve(greater.size() + lesser.size());
  for (const std::span<const Symbol> side : {greater, lesser})
    sides.insert(sides.end(), side.begin(), side.end());
  std::optional<Linear> difference = linearize(sides);
  if (!difference) return false;
  clause.comparisons.push_back({strict, std::move(sides), std::move(difference->terms), difference->offset});
  return true;
}

void absorb(Clause& clause, Clause&& other) {
  Clause parts = std::move(other);
  move_onto(clause.bounds, parts.bounds);
  move_onto(clause.comparisons, parts.comparisons);
  move_onto(clause.choices, parts.choices);
}

void merge_bounds(Clause& clause) {
  std::vector<Bound>& bounds = clause.bounds;
  if (!std::ranges::is_sorted(bounds, {}, &Bound::input)) std::ranges::sort(bounds, {}, &Bound::input);
  size_t kept = 0;
  for (const Bound& bound : bounds) {
    if (kept == 0 || bounds[kept - 1].input != bound.input) {
      bounds[kept++] = bound;
      continue;
    }
    Bound& merged = bounds[kept - 1];
    merged = {bound.input, merged.strict || bound.strict, std::max(merged.low, bound.low),
              std::min(merged.high, bound.high)};
  }
  bounds.resize(kept);
  bounds.shrink_to_fit();
}

}  // namespace harrow
