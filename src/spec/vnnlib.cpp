#include "spec/vnnlib.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "spec/clause_builder.h"
#include "spec/implied_bounds.h"
#include "spec/variables.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

using Kind = Symbol::Kind;

enum class Relation : std::uint8_t { kAtMost, kAbove, kAtLeast, kBelow, kEqual, kUnequal };

std::optional<Relation> relation_named(std::string_view name) {
  if (name == "<=") return Relation::kAtMost;
  if (name == ">=") return Relation::kAtLeast;
  if (name == "<") return Relation::kBelow;
  if (name == ">") return Relation::kAbove;
  if (name == "==" || name == "=") return Relation::kEqual;
  if (name == "!=" || name == "distinct") return Relation::kUnequal;
  return std::nullopt;
}

/// Each relation stands next to its opposite.
Relation opposite(Relation relation) {
  return static_cast<Relation>(static_cast<unsigned>(relation) ^ 1U);
}

class Parser {
 public:
  Parser(TextSource source, const std::string& file, const AssertionObserver& observe)
      : lexer_(std::move(source), file), variables_(lexer_), observe_(observe) {}

  Spec parse() && {
    if (!lexer_.peek()) reject(lexer_.file(), "the spec is empty");
    if (lexer_.peek() == '\x08')
      reject(lexer_.file(), "this is an ONNX model, not a spec; the model comes first");
    Spec spec;
    while (lexer_.peek()) command(spec.formula);
    merge_bounds(spec.formula);
    std::move(variables_).finish(spec);
    add_implied_bounds(spec);
    check_bounded(spec);
    return spec;
  }

 private:
  void command(Clause& formula) {
    if (const std::string_view token = lexer_.take(); token != "(") {
      lexer_.fail("expected a VNN-LIB command such as (assert ...), found {}", excerpt(token));
    }
    const std::string_view name = lexer_.take();
    if (name == "assert") {
      assertion(formula);
    } else if (name == "declare-const" || name == "declare-fun") {
      variables_.declare_number(name == "declare-fun");
    } else if (name == "declare-network") {
      return variables_.declare_network();
    } else if (name == "vnnlib-version") {
      version();
    } else if (name == "set-logic") {
      lexer_.take();
    } else if (name != "check-sat" && name != "get-model" && name != "exit") {
      lexer_.fail("unknown command {}; expected declare-const, declare-network or assert", excerpt(name));
    }
    lexer_.expect(")");
  }

  void version() {
    std::string text;
    while (lexer_.peek() != ')' && text.size() < limits::kWordBytes) text += lexer_.take();
    const std::string_view number = std::string_view(text).substr(text.starts_with('<') ? 1 : 0);
    if (!number.starts_with("1.") && !number.starts_with("2.")) {
      lexer_.fail("Harrow reads VNN-LIB 1.0 and 2.0, not {}", excerpt(text));
    }
  }

  void assertion(Clause& formula) {
    if (!observe_) return condition(formula, /*negated=*/false, 0);
    const size_t line = lexer_.line();
    Clause alone;
    condition(alone, /*negated=*/false, 0);
    merge_bounds(alone);
    observe_(line, alone);
    absorb(formula, std::move(alone));
  }

  /// Reads one condition and adds it, or its negation, to `clause`.
  void condition(Clause& clause, bool negated, int depth) {
    check_depth(depth);
    if (const std::string_view token = lexer_.take(); token != "(") {
      if (token != "false" && token != "true")
        lexer_.fail("expected a condition such as (<= X_0 1.0), found {}", excerpt(token));
      if ((token == "true") == negated) clause.choices.emplace_back();
      return;
    }
    const std::string head(lexer_.take());
    if (const std::optional<Relation> relation = relation_named(head)) {
      comparison(clause, head, *relation, negated, depth);
    } else if (head == "not") {
      condition(clause, !negated, depth + 1);
      lexer_.expect(")");
    } else if (head == "and" || head == "or" || head == "=>") {
      connective(clause, head, negated, depth);
    } else {
      lexer_.fail("unknown operator {}; expected and, or, not, =>, <=, >=, <, >, == or !=", excerpt(head));
    }
  }

  /// `(=> a b)` is `(or (not a) b)`.
  void connective(Clause& clause, std::string_view head, bool negated, int depth) {
    const bool all = (head == "and") != negated;
    Alternatives any;
    int operands = 0;
    for (; !lexer_.closes(); ++operands) {
      const bool flipped = negated != (head == "=>" && operands == 0);
      Clause alternative;
      condition(all ? clause : alternative, flipped, depth + 1);
      if (!all) any.add(std::move(alternative));
    }
    if (head == "=>" && operands != 2) lexer_.fail("'=>' needs two operands, and has {}", operands);
    if (!all) std::move(any).add_to(clause);
  }

  /// As in SMT-LIB, `(<= a b c)` chains.
  void comparison(Clause& clause, std::string_view head, Relation relation, bool negated, int depth) {
    Alternatives broken_links;
    int operands = 0;
    for (; !lexer_.closes(); ++operands) {
      std::swap(left_, right_);
      right_.clear();
      expression(right_, depth + 1);
      if (operands == 0) continue;
      Clause broken;
      relate(negated ? broken : clause, negated ? opposite(relation) : relation);
      if (negated) broken_links.add(std::move(broken));
    }
    if (operands < 2 || (relation == Relation::kUnequal && operands > 2)) {
      lexer_.fail("'{}' needs two operands, and has {}", head, operands);
    }
    if (negated) std::move(broken_links).add_to(clause);
  }

  /// Adds `left_ relation right_`.
  void relate(Clause& clause, Relation relation) {
    using enum Relation;
    if (relation == kUnequal) {
      Alternatives sides;
      for (const Relation side : {kBelow, kAbove}) {
        Clause alternative;
        relate(alternative, side);
        sides.add(std::move(alternative));
      }
      return std::move(sides).add_to(clause);
    }
    const bool strict = relation == kAbove || relation == kBelow;
    try {
      if (relation != kAtLeast && relation != kAbove) add_comparison(clause, right_, left_, strict);
      if (relation != kAtMost && relation != kBelow) add_comparison(clause, left_, right_, strict);
    } catch (const InputError& fault) {
      lexer_.fail("{}", fault.what());
    }
  }

  /// Reads one arithmetic expression onto the end of `side`.
  void expression(Expression& side, int depth) {
    check_depth(depth);
    if (const std::string_view token = lexer_.take(); token != "(") return operand(side, token);
    const std::string head(lexer_.take());
    const size_t known = head.size() == 1 ? std::string_view("+-*/").find(head[0]) : std::string_view::npos;
    if (known == std::string_view::npos)
      lexer_.fail("unknown operator {}; expected +, -, * or /", excerpt(head));
    const Kind kind = std::array{Kind::kAdd, Kind::kSubtract, Kind::kMultiply, Kind::kDivide}[known];
    int operands = 0;
    for (; !lexer_.closes(); ++operands) {
      expression(side, depth + 1);
      if (operands > 0) side.postfix.push_back({kind});
    }
    if (operands < (kind == Kind::kDivide ? 2 : 1)) lexer_.fail("'{}' lacks an operand", head);
    if (operands == 1 && kind == Kind::kSubtract) side.postfix.push_back({Kind::kNegate});
  }

  void operand(Expression& side, std::string_view token) {
    // A pinned input's two bounds repeat one number, and so do clipped pixels.
    if (token == last_spelling_) return side.postfix.push_back({.number = last_number_});
    if (const std::optional<double> number = token[0] <= '9' ? parse_number(token) : std::nullopt) {
      last_spelling_ = token;
      last_number_ = *number;
      return side.postfix.push_back({.number = *number});
    }
    const Variables::Use use = variables_.use(token);
    side.add_variable(use.symbol, use.type);
  }

  void check_depth(int depth) const {
    if (depth > limits::kNesting) lexer_.fail("brackets nest deeper than the limit of {}", limits::kNesting);
  }

  void check_bounded(const Spec& spec) const {
    const std::optional<Bound> open = first_unbounded(spec);
    if (!open) return;
    const bool below = std::isfinite(open->low);
    reject(lexer_.file(), "{0} has no {1} bound{2}; add (assert ({3} {0} NUMBER))",
           variable_name(spec, /*output=*/false, open->input), below ? "upper" : "lower",
           spec.formula.choices.empty() ? "" : " in at least one alternative", below ? "<=" : ">=");
  }

  Lexer lexer_;
  Variables variables_;
  const AssertionObserver& observe_;
  Expression left_, right_;  // reused, as a large spec has millions of comparisons
  std::string last_spelling_;
  double last_number_ = 0;
};

}  // namespace

Spec parse_vnnlib(TextSource source, const std::string& file, const AssertionObserver& observe) {
  return Parser(std::move(source), file, observe).parse();
}

}  // namespace harrow
