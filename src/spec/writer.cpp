#include "spec/writer.h"

#include <fmt/format.h>

#include <cmath>
#include <iterator>

namespace harrow {
namespace {

using Kind = Symbol::Kind;

std::string write(const Comparison& comparison) {
  std::vector<std::string> stack;
  for (const Symbol& symbol : comparison.sides) {
    if (symbol.kind == Kind::kNumber) {
      stack.push_back(fmt::format("{}", symbol.number));
    } else if (symbol.kind < Kind::kNegate) {
      stack.push_back(fmt::format("{}_{}", symbol.kind == Kind::kInput ? 'X' : 'Y', symbol.index));
    } else if (symbol.kind == Kind::kNegate) {
      stack.back() = fmt::format("(- {})", stack.back());
    } else {
      const std::string right = std::move(stack.back());
      stack.pop_back();
      const char sign =
          std::string_view("+-*/").at(static_cast<size_t>(symbol.kind) - static_cast<size_t>(Kind::kAdd));
      stack.back() = fmt::format("({} {} {})", sign, stack.back(), right);
    }
  }
  return fmt::format("({} {} {})", comparison.strict ? ">" : ">=", stack[0], stack[1]);
}

/// Writes each part of the clause between `before` and `after`.
void write(const Clause& clause, std::string_view before, std::string_view after, std::string& text) {
  const auto out = std::back_inserter(text);
  for (const Bound& bound : clause.bounds) {
    if (std::isfinite(bound.high))
      fmt::format_to(out, "{}(<= X_{} {}){}", before, bound.input, bound.high, after);
    if (std::isfinite(bound.low))
      fmt::format_to(out, "{}(>= X_{} {}){}", before, bound.input, bound.low, after);
  }
  for (const Comparison& comparison : clause.comparisons)
    fmt::format_to(out, "{}{}{}", before, write(comparison), after);
  for (const Choice& choice : clause.choices) {
    fmt::format_to(out, "{}(or", before);
    for (const Clause& alternative : choice.alternatives) {
      text += "\n  (and";
      write(alternative, " ", "", text);
      text += ')';
    }
    fmt::format_to(out, "\n){}", after);
  }
}

}  // namespace

std::string write_vnnlib(const Spec& spec) {
  std::string text;
  for (std::uint32_t i = 0; i < spec.inputs; ++i)
    fmt::format_to(std::back_inserter(text), "(declare-const X_{} Real)\n", i);
  for (std::uint32_t i = 0; i < spec.outputs; ++i)
    fmt::format_to(std::back_inserter(text), "(declare-const Y_{} Real)\n", i);
  write(spec.formula, "(assert ", ")\n", text);
  return text;
}

}  // namespace harrow
