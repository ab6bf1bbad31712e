#include "spec/macros.h"

#include <charconv>

#include "support/text.h"

namespace harrow {
namespace {

/// Stands before and after a parameter's number.
constexpr char kMark = '\1';

}  // namespace

void Macros::define(Lexer& lexer, bool has_parameters) {
  const std::string name = take_word(lexer);
  if (defined_.contains(name)) lexer.fail("{} is defined twice", excerpt(name));
  Macro macro;
  if (has_parameters) lexer.expect("(");
  while (has_parameters && !lexer.closes()) {
    lexer.expect("(");
    bound_[take_word(lexer)] = {fmt::format("{0}{1}{0}", kMark, macro.parameters++)};
    lexer.skip_rest();
    lexer.expect(")");
  }
  take_word(lexer);  // its sort
  macro.body = term(lexer);
  bound_.clear();
  defined_[name] = std::move(macro);
}

bool Macros::has(std::string_view name, bool with_parameters) const {
  const auto found = defined_.find(name);
  return found != defined_.end() && (found->second.parameters > 0) == with_parameters;
}

std::string Macros::term(Lexer& lexer) {
  std::string text;
  write_term(lexer, text, 0);
  return text;
}

std::string Macros::call(Lexer& lexer, std::string_view head) {
  std::string text;
  write_call(lexer, std::string(head), text, 0);
  return text;
}

std::string Macros::value(Lexer& lexer, std::string_view name) {
  room_ += limits::kGrowth * name.size();
  const std::string& body = defined_.find(name)->second.body;
  spend(lexer, body.size());
  return body;
}

void Macros::spend(const Lexer& lexer, size_t bytes) {
  if (bytes > room_)
    lexer.fail("written out, its let, define-fun and ite would pass the limit of {} MiB",
               limits::kMacroBytes >> 20);
  room_ -= bytes;
}

std::vector<std::pair<std::string, std::string>> Macros::aliases() const {
  std::vector<std::pair<std::string, std::string>> found;
  for (const auto& [name, macro] : defined_) {
    if (macro.parameters == 0 && !macro.body.starts_with('(')) found.emplace_back(name, macro.body);
  }
  return found;
}

std::string Macros::take_word(Lexer& lexer) {
  const std::string_view word = lexer.take();
  if (word == "(" || word == ")" || word.find(kMark) != std::string_view::npos)
    lexer.fail("expected a name or a number, found {}", excerpt(word));
  if (!lexer.is_stand_in()) room_ += limits::kGrowth * word.size();
  return std::string(word);
}

void Macros::write_term(Lexer& lexer, std::string& text, int depth) {
  if (depth > limits::kNesting) lexer.fail("brackets nest deeper than the limit of {}", limits::kNesting);
  if (lexer.peek() == '(') {
    lexer.take();
    return write_call(lexer, take_word(lexer), text, depth);
  }
  const std::string word = take_word(lexer);
  const auto local = bound_.find(word);
  if (local != bound_.end() && !local->second.empty()) {
    spend(lexer, local->second.back().size());
    text += local->second.back();
  } else if (!lexer.is_stand_in() && has(word, /*with_parameters=*/false)) {
    text += value(lexer, word);
  } else {
    text += word;
    if (Shape indices; lexer.take_list(indices)) text += to_string(indices);
  }
}

void Macros::write_call(Lexer& lexer, const std::string& head, std::string& text, int depth) {
  if (head == "let") return write_let(lexer, text, depth);
  if (!lexer.is_stand_in() && has(head, /*with_parameters=*/true)) return write_use(lexer, head, text, depth);
  if (head == "!") {  // a term with annotations
    write_term(lexer, text, depth + 1);
    lexer.skip_rest();
    return lexer.expect(")");
  }
  text += '(' + head;
  while (!lexer.closes()) write_term(lexer, text += ' ', depth + 1);
  text += ')';
}

void Macros::write_let(Lexer& lexer, std::string& text, int depth) {
  std::vector<std::pair<std::string, std::string>> bindings;  // none sees another
  lexer.expect("(");
  while (!lexer.closes()) {
    lexer.expect("(");
    write_term(lexer, bindings.emplace_back(take_word(lexer), "").second, depth + 1);
    lexer.expect(")");
  }
  for (auto& [name, meaning] : bindings) bound_[name].push_back(std::move(meaning));
  write_term(lexer, text, depth + 1);
  lexer.expect(")");
  for (const auto& [name, meaning] : bindings) bound_[name].pop_back();
}

void Macros::write_use(Lexer& lexer, const std::string& name, std::string& text, int depth) {
  const Macro& macro = defined_.at(name);
  std::vector<std::string> arguments;
  while (!lexer.closes()) write_term(lexer, arguments.emplace_back(), depth + 1);
  if (arguments.size() != macro.parameters) {
    lexer.fail("{} takes {}, and has {}", excerpt(name),
               count_of(static_cast<std::int64_t>(macro.parameters), "argument"), arguments.size());
  }
  spend(lexer, macro.body.size());
  for (std::string_view rest = macro.body; !rest.empty();) {
    const size_t mark = rest.find(kMark);
    text += rest.substr(0, mark);
    if (mark == std::string_view::npos) break;
    size_t parameter = 0;
    rest = {std::from_chars(&rest[mark + 1], rest.end(), parameter).ptr + 1, rest.end()};
    spend(lexer, arguments[parameter].size());
    text += arguments[parameter];
  }
}

}  // namespace harrow
