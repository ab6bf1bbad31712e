#include "spec/vnnlib.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "spec/clause_builder.h"
#include "spec/implied_bounds.h"
#include "spec/macros.h"
#include "spec/piecewise.h"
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

/// What follows the term that written-out `text` begins with.
std::string_view after_term(std::string_view text) {
  int open = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '(') ++open;
    if (text[i] == ')') --open;
    if (text[i] == ' ' && open <= 0) return text.substr(i + 1);
  }
  return {};
}

/// Of the term that written-out `text` begins with.
bool is_condition(std::string_view text) {
  constexpr std::string_view kChoice = "(ite ";
  while (text.starts_with(kChoice)) text = after_term(text.substr(kChoice.size()));
  const std::string_view word = text.substr(0, text.find(' ')).substr(text.starts_with('(') ? 1 : 0);
  return relation_named(word) ||
         std::ranges::count(std::array<std::string_view, 7>{"and", "or", "not", "=>", "xor", "true", "false"},
                            word) > 0;
}

bool asserts_nothing(std::string_view command) {
  return command.starts_with("set-") || command.starts_with("get-") || command == "check-sat" ||
         command == "echo" || command == "exit" || command == "push";
}

class Parser {
 public:
  Parser(TextSource source, const std::string& file, const AssertionObserver& observe)
      : source_(std::move(source), file), variables_(source_), observe_(observe) {}

  Spec parse() && {
    if (!lexer_->peek()) reject(lexer_->file(), "the spec is empty");
    if (lexer_->peek() == '\x08')
      reject(lexer_->file(), "this is an ONNX model, not a spec; the model comes first");
    Spec spec;
    while (lexer_->peek()) command(spec.formula);
    merge_bounds(spec.formula);
    for (const auto& [name, word] : macros_.aliases()) variables_.note_alias(name, word);
    std::move(variables_).finish(spec);
    add_implied_bounds(spec);
    check_bounded(spec);
    return spec;
  }

 private:
  void command(Clause& formula) {
    if (const std::string_view token = lexer_->take(); token != "(") {
      lexer_->fail("expected a VNN-LIB command such as (assert ...), found {}", excerpt(token));
    }
    const std::string_view name = lexer_->take();
    if (name == "assert") {
      assertion(formula);
    } else if (name == "declare-const" || name == "declare-fun") {
      variables_.declare_number(name == "declare-fun");
    } else if (name == "declare-network") {
      return variables_.declare_network();
    } else if (name == "vnnlib-version") {
      version();
    } else if (name == "define-fun" || name == "define-const") {
      macros_.define(source_, name == "define-fun");
    } else if (asserts_nothing(name)) {
      lexer_->skip_rest();
    } else {
      lexer_->fail("unknown command {}; expected declare-const, declare-network or assert", excerpt(name));
    }
    lexer_->expect(")");
  }

  void version() {
    std::string text;
    while (lexer_->peek() != ')' && text.size() < limits::kWordBytes) text += lexer_->take();
    const std::string_view number = std::string_view(text).substr(text.starts_with('<') ? 1 : 0);
    if (!number.starts_with("1.") && !number.starts_with("2.")) {
      lexer_->fail("Harrow reads VNN-LIB 1.0 and 2.0, not {}", excerpt(text));
    }
  }

  void assertion(Clause& formula) {
    piecewise_.clear();
    const size_t line = lexer_->line();
    Clause alone;
    root_ = observe_ ? &alone : &formula;
    condition(*root_, /*negated=*/false, 0);
    root_ = nullptr;
    if (!observe_) return;
    merge_bounds(alone);
    observe_(line, alone);
    absorb(formula, std::move(alone));
  }

  /// Has `read` take `text` in place of the spec's own.
  template <typename Read>
  void reading(std::string text, const Read& read) {
    macros_.spend(*lexer_, lexer_->is_stand_in() ? text.size() : 0);
    Lexer stand_in(std::move(text), *lexer_);
    Lexer* const before = std::exchange(lexer_, &stand_in);
    read();
    lexer_ = before;
  }

  /// What `token` stands for, if it is defined; or the call that has `token` at its head.
  std::optional<std::string> written_out(std::string_view token, bool is_head) {
    if (lexer_->is_stand_in()) return std::nullopt;
    if (!is_head)
      return macros_.has(token, false) ? std::optional(macros_.value(source_, token)) : std::nullopt;
    return token == "let" || token == "!" || macros_.has(token, true)
               ? std::optional(macros_.call(source_, token))
               : std::nullopt;
  }

  void condition_in(std::string text, Clause& clause, bool negated, int depth) {
    reading(std::move(text), [&] { condition(clause, negated, depth + 1); });
  }

  /// Reads one condition and adds it, or its negation, to `clause`.
  void condition(Clause& clause, bool negated, int depth) {
    check_depth(depth);
    if (const std::string_view token = lexer_->take(); token != "(") {
      if (auto text = written_out(token, /*is_head=*/false))
        return condition_in(std::move(*text), clause, negated, depth);
      if (token != "false" && token != "true")
        lexer_->fail("expected a condition such as (<= X_0 1.0), found {}", excerpt(token));
      if ((token == "true") == negated) clause.choices.emplace_back();
      return;
    }
    const std::string head(lexer_->take());
    if (const std::optional<Relation> relation = relation_named(head)) {
      const bool may_join_conditions =
          *relation >= Relation::kEqual && (lexer_->peek() == '(' || !macros_.empty());
      may_join_conditions ? equality(clause, head, *relation, negated, depth)
                          : comparison(clause, head, *relation, negated, depth);
    } else if (head == "not") {
      condition(clause, !negated, depth + 1);
      lexer_->expect(")");
    } else if (head == "and" || head == "or" || head == "=>") {
      connective(clause, head, negated, depth);
    } else if (auto text = written_out(head, /*is_head=*/true)) {
      condition_in(std::move(*text), clause, negated, depth);
    } else if (head == "ite" || head == "xor") {
      const std::string test = macros_.term(*lexer_);
      const std::string second = macros_.term(*lexer_);
      const auto [chosen, otherwise] = head == "ite" ? std::pair(second, macros_.term(*lexer_))
                                                     : std::pair("(not " + second + ")", second);
      lexer_->expect(")");
      condition_in(fmt::format("(or (and {0} {1}) (and (not {0}) {2}))", test, chosen, otherwise), clause,
                   negated, depth);
    } else if (head == "is_int") {
      wholeness(&clause == root_ && !negated, depth);
    } else {
      lexer_->fail("unknown operator {}; expected and, or, not, =>, ite, <=, >=, <, >, == or !=",
                   excerpt(head));
    }
  }

  void wholeness(bool always_holds, int depth) {
    Expression variable;
    expression(variable, depth + 1);
    if (!always_holds || variable.postfix.size() != 1 || !variable.type)
      lexer_->fail("is_int takes one variable, and works only outside or, not and ite");
    variables_.note_whole(variable.postfix[0]);
    lexer_->expect(")");
  }

  /// `(=> a b)` is `(or (not a) b)`.
  void connective(Clause& clause, std::string_view head, bool negated, int depth) {
    const bool all = (head == "and") != negated;
    Alternatives any;
    int operands = 0;
    for (; !lexer_->closes(); ++operands) {
      const bool flipped = negated != (head == "=>" && operands == 0);
      Clause alternative;
      condition(all ? clause : alternative, flipped, depth + 1);
      if (!all) any.add(std::move(alternative));
    }
    if (head == "=>" && operands != 2) lexer_->fail("'=>' needs two operands, and has {}", operands);
    if (!all) std::move(any).add_to(clause);
  }

  /// `=` or `distinct`, of numbers or of two conditions.
  void equality(Clause& clause, const std::string& head, Relation relation, bool negated, int depth) {
    std::string operands;
    while (!lexer_->closes()) operands += macros_.term(*lexer_) + ' ';
    if (!is_condition(operands))
      return reading(operands + ')', [&] { comparison(clause, head, relation, negated, depth); });
    condition_in("(xor " + operands + ')', clause, negated != (relation == Relation::kEqual), depth);
  }

  /// As in SMT-LIB, `(<= a b c)` chains.
  void comparison(Clause& clause, std::string_view head, Relation relation, bool negated, int depth) {
    Alternatives broken_links;
    int operands = 0;
    for (; !lexer_->closes(); ++operands) {
      std::swap(left_, right_);
      right_.clear();
      expression(right_, depth + 1);
      if (operands == 0) continue;
      Clause broken;
      relate(negated ? broken : clause, negated ? opposite(relation) : relation);
      if (negated) broken_links.add(std::move(broken));
    }
    if (operands < 2 || (relation == Relation::kUnequal && operands > 2)) {
      lexer_->fail("'{}' needs two operands, and has {}", head, operands);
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
      if (relation != kAtLeast && relation != kAbove)
        piecewise_.add_comparison(clause, right_, left_, strict);
      if (relation != kAtMost && relation != kBelow) piecewise_.add_comparison(clause, left_, right_, strict);
    } catch (const InputError& fault) {
      lexer_->fail("{}", fault.what());
    }
  }

  /// Reads one arithmetic expression onto the end of `side`.
  void expression(Expression& side, int depth) {
    check_depth(depth);
    if (const std::string_view token = lexer_->take(); token != "(") return operand(side, token, depth);
    const std::string head(lexer_->take());
    const size_t known = head.size() == 1 ? std::string_view("+-*/").find(head[0]) : std::string_view::npos;
    if (known == std::string_view::npos) return function(side, head, depth);
    const Kind kind = std::array{Kind::kAdd, Kind::kSubtract, Kind::kMultiply, Kind::kDivide}[known];
    int operands = 0;
    for (; !lexer_->closes(); ++operands) {
      expression(side, depth + 1);
      if (operands > 0) side.postfix.push_back({kind});
    }
    if (operands < (kind == Kind::kDivide ? 2 : 1)) lexer_->fail("'{}' lacks an operand", head);
    if (operands == 1 && kind == Kind::kSubtract) side.postfix.push_back({Kind::kNegate});
  }

  void function(Expression& side, const std::string& head, int depth) {
    if (auto text = written_out(head, /*is_head=*/true))
      return reading(std::move(*text), [&] { expression(side, depth + 1); });
    const auto next = [&] {
      Expression value;
      expression(value, depth + 1);
      return value;
    };
    if (head == "to_real") {
      expression(side, depth + 1);
    } else if (head == "^") {
      const Expression base = next();
      power(side, base);
    } else if (head == "abs") {
      const Expression value = next();
      Expression negative = value;
      negative.postfix.push_back({Kind::kNegate});
      side.postfix.push_back(piecewise_.extreme(/*greatest=*/true, value, std::move(negative)));
    } else if (head == "max" || head == "min") {
      Expression value = next();
      do {
        value = {{piecewise_.extreme(head == "max", std::move(value), next())}};
      } while (lexer_->peek() != ')');
      side.postfix.push_back(value.postfix[0]);
    } else if (head == "ite") {
      auto [holds, fails] = both_ways(macros_.term(*lexer_), depth);
      Expression chosen = next();
      side.postfix.push_back(
          piecewise_.choice(std::move(holds), std::move(fails), std::move(chosen), next()));
    } else {
      lexer_->fail("unknown operator {}; expected +, -, *, /, ^, abs, min, max or ite", excerpt(head));
    }
    lexer_->expect(")");
  }

  void power(Expression& side, const Expression& base) {
    const double exponent = parse_number(lexer_->take()).value_or(0);
    if (exponent < 1 || exponent > limits::kDegree || exponent != std::floor(exponent))
      lexer_->fail("'^' takes a whole exponent from 1 to {}", limits::kDegree);
    for (int factor = 0; factor < exponent; ++factor) {
      macros_.spend(*lexer_, factor > 0 ? sizeof(Symbol) * base.postfix.size() : 0);
      side.postfix.insert(side.postfix.end(), base.postfix.begin(), base.postfix.end());
      if (factor > 0) side.postfix.push_back({Kind::kMultiply});
    }
    if (base.type) side.add_type(*base.type);
  }

  /// A condition inside a comparison, and its negation.
  std::pair<Clause, Clause> both_ways(const std::string& text, int depth) {
    // What has been read of that comparison must stay where it is.
    std::array<Expression, 2> around = {std::move(left_), std::move(right_)};
    std::pair<Clause, Clause> clauses;
    left_ = right_ = {};
    condition_in(text, clauses.first, /*negated=*/false, depth);
    condition_in(text, clauses.second, /*negated=*/true, depth);
    left_ = std::move(around[0]);
    right_ = std::move(around[1]);
    return clauses;
  }

  void operand(Expression& side, std::string_view token, int depth) {
    // A pinned input's two bounds repeat one number, and so do clipped pixels.
    if (token == last_spelling_) return side.postfix.push_back({.number = last_number_});
    if (const std::optional<double> number = token[0] <= '9' ? parse_number(token) : std::nullopt) {
      last_spelling_ = token;
      last_number_ = *number;
      return side.postfix.push_back({.number = *number});
    }
    if (auto text = written_out(token, /*is_head=*/false))
      return reading(std::move(*text), [&] { expression(side, depth + 1); });
    const Variables::Use use = variables_.use(token, *lexer_);
    side.add_variable(use.symbol, use.type);
  }

  void check_depth(int depth) const {
    if (depth > limits::kNesting) lexer_->fail("brackets nest deeper than the limit of {}", limits::kNesting);
  }

  void check_bounded(const Spec& spec) const {
    const std::optional<Bound> open = first_unbounded(spec);
    if (!open) return;
    const bool below = std::isfinite(open->low);
    reject(lexer_->file(), "{0} has no {1} bound{2}; add (assert ({3} {0} NUMBER))",
           variable_name(spec, /*output=*/false, open->input), below ? "upper" : "lower",
           spec.formula.choices.empty() ? "" : " in at least one alternative", below ? "<=" : ">=");
  }

  Lexer source_;
  Lexer* lexer_ = &source_;  // or a stand-in for it
  Variables variables_;
  Macros macros_;
  Piecewise piecewise_;
  Clause* root_ = nullptr;  // what the current assertion adds to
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
