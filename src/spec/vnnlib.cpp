#include "spec/vnnlib.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "spec/box.h"
#include "spec/clause_builder.h"
#include "spec/lexer.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

using Kind = Symbol::Kind;

/// Reads `X_12` or `Y_3`.
std::optional<Symbol> parse_variable(std::string_view name) {
  if (name.size() < 3 || (name[0] != 'X' && name[0] != 'Y') || name[1] != '_') return std::nullopt;
  Symbol variable{name[0] == 'X' ? Kind::kInput : Kind::kOutput};
  const auto [end, fault] = std::from_chars(name.begin() + 2, name.end(), variable.index);
  return end == name.end() && fault == std::errc() ? std::optional(variable) : std::nullopt;
}

class Parser {
 public:
  Parser(std::string_view text, const std::string& file) : lexer_(text, file), file_(file) {}

  Spec parse() {
    if (lexer_.peek().empty()) reject(file_, "the spec is empty");
    Spec spec;
    while (!lexer_.peek().empty()) command(spec.formula);
    merge_bounds(spec.formula);
    if (inputs_.empty()) reject(file_, "no input is declared; add (declare-const X_0 Real) and so on");
    if (const auto gap = std::ranges::find(inputs_, false); gap != inputs_.end()) {
      reject(file_, "X_{} is not declared, though X_{} is", gap - inputs_.begin(), inputs_.size() - 1);
    }
    spec.inputs = static_cast<std::uint32_t>(inputs_.size());
    spec.outputs = static_cast<std::uint32_t>(outputs_.size());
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
      condition(formula, 0);
    } else if (name == "declare-const" || name == "declare-fun") {
      declaration(name == "declare-fun");
    } else if (name == "set-logic") {
      lexer_.take();
    } else if (name == "vnnlib-version" || name == "declare-network") {
      lexer_.fail("this is VNN-LIB 2.0, which Harrow does not read yet; use the spec's 1.0 form");
    } else if (name != "check-sat" && name != "get-model" && name != "exit") {
      lexer_.fail("unknown command {}; expected declare-const or assert", excerpt(name));
    }
    lexer_.expect(")");
  }

  void declaration(bool as_function) {
    const std::string_view name = lexer_.take();
    const std::optional<Symbol> variable = parse_variable(name);
    if (!variable)
      lexer_.fail("{} is no variable's name; call inputs X_0, X_1, ... and outputs Y_0, ...", excerpt(name));
    if (variable->index >= limits::kVariables)
      lexer_.fail("{} is past the limit of {} variables", name, limits::kVariables);
    if (as_function) {
      lexer_.expect("(");
      lexer_.expect(")");
    }
    if (const std::string_view type = lexer_.take(); type != "Real" && type != "real") {
      lexer_.fail("{} has type {}; only Real is supported", name, excerpt(type));
    }
    std::vector<bool>& declared = declared_like(*variable);
    if (declared.size() <= variable->index) declared.resize(variable->index + 1);
    declared[variable->index] = true;
  }

  /// Reads one condition and adds it to `clause`.
  void condition(Clause& clause, int depth) {
    check_depth(depth);
    if (const std::string_view token = lexer_.take(); token != "(") {
      if (token == "false") clause.choices.emplace_back();
      if (token == "false" || token == "true") return;
      lexer_.fail("expected a condition such as (<= X_0 1.0), found {}", excerpt(token));
    }
    const std::string_view head = lexer_.take();
    if (head == "and") {
      while (!lexer_.closes()) condition(clause, depth + 1);
    } else if (head == "or") {
      disjunction(clause, depth);
    } else {
      comparison(clause, head, depth);
    }
  }

  void disjunction(Clause& clause, int depth) {
    Choice choice;
    while (!lexer_.closes()) {
      Clause& alternative = choice.alternatives.emplace_back();
      condition(alternative, depth + 1);
      merge_bounds(alternative);
    }
    if (choice.alternatives.size() == 1) {
      absorb(clause, std::move(choice.alternatives[0]));
    } else {
      clause.choices.push_back(std::move(choice));
    }
  }

  /// As in SMT-LIB, `(<= a b c)` chains.
  void comparison(Clause& clause, std::string_view head, int depth) {
    const bool equal = head == "=" || head == "==";
    const bool rising = head == "<=" || head == "<";
    if (!equal && !rising && head != ">=" && head != ">") {
      lexer_.fail("unknown operator {}; expected and, or, <=, >=, <, > or =", excerpt(head));
    }
    const bool strict = !equal && head.size() == 1;
    int operands = 0;
    for (; !lexer_.closes(); ++operands) {
      std::swap(left_, right_);
      right_.clear();
      expression(right_, depth + 1);
      if (operands == 0) continue;
      if (equal || rising) add(clause, right_, left_, strict);
      if (equal || !rising) add(clause, left_, right_, strict);
    }
    if (operands < 2) lexer_.fail("'{}' needs two operands, and has {}", head, operands);
  }

  void add(Clause& clause, const std::vector<Symbol>& greater, const std::vector<Symbol>& lesser,
           bool strict) {
    if (!add_comparison(clause, greater, lesser, strict)) {
      lexer_.fail("two variables are multiplied; only linear arithmetic is supported");
    }
  }

  /// Reads one arithmetic expression onto the end of `postfix`.
  void expression(std::vector<Symbol>& postfix, int depth) {
    check_depth(depth);
    if (const std::string_view token = lexer_.take(); token != "(") {
      postfix.push_back(operand(token));
      return;
    }
    const std::string_view head = lexer_.take();
    if (head != "+" && head != "-" && head != "*")
      lexer_.fail("unknown operator {}; expected +, - or *", excerpt(head));
    const Kind sum = head == "+" ? Kind::kAdd : Kind::kSubtract;
    int operands = 0;
    for (; !lexer_.closes(); ++operands) {
      expression(postfix, depth + 1);
      if (operands > 0) postfix.push_back({head == "*" ? Kind::kMultiply : sum});
    }
    if (operands == 0) lexer_.fail("'{}' has no operand", head);
    if (operands == 1 && head == "-") postfix.push_back({Kind::kNegate});
  }

  Symbol operand(std::string_view token) {
    if (const std::optional<Symbol> variable = parse_variable(token)) {
      const std::vector<bool>& declared = declared_like(*variable);
      if (variable->index >= declared.size() || !declared[variable->index]) {
        lexer_.fail("{0} is not declared; add (declare-const {0} Real) before this line", token);
      }
      return *variable;
    }
    const std::optional<double> number = parse_number(token);
    if (!number)
      lexer_.fail("expected a finite number such as -1.5e-3, or a variable, found {}", excerpt(token));
    return {.number = *number};
  }

  std::vector<bool>& declared_like(const Symbol& variable) {
    return variable.kind == Kind::kInput ? inputs_ : outputs_;
  }

  void check_depth(int depth) const {
    if (depth > limits::kNesting) lexer_.fail("brackets nest deeper than the limit of {}", limits::kNesting);
  }

  void check_bounded(const Spec& spec) const {
    for (const Bound& range : hull(spec)) {
      if (range.low > range.high || (std::isfinite(range.low) && std::isfinite(range.high))) continue;
      const bool below = std::isfinite(range.low);
      reject(file_, "X_{0} has no {1} bound{2}; add (assert ({3} X_{0} NUMBER))", range.input,
             below ? "upper" : "lower", spec.formula.choices.empty() ? "" : " in at least one alternative",
             below ? "<=" : ">=");
    }
  }

  Lexer lexer_;
  std::string file_;
  std::vector<bool> inputs_, outputs_;  // which are declared
  std::vector<Symbol> left_, right_;    // reused, as a large spec has millions of comparisons
};

}  // namespace

Spec parse_vnnlib(std::string_view text, const std::string& file) {
  return Parser(text, file).parse();
}

}  // namespace harrow
