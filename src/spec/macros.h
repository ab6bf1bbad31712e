#pragma once

#include <map>
#include <string>
#include <vector>

#include "spec/lexer.h"
#include "support/limits.h"

namespace harrow {

/// Writes out SMT-LIB's `let` and `define-fun` as text without them. Faults are the lexer's.
class Macros {
 public:
  /// Reads the rest of a `define-fun`, or of a `define-const`, which has no list of parameters.
  void define(Lexer& lexer, bool has_parameters);

  [[nodiscard]] bool empty() const { return defined_.empty(); }
  /// Whether `name` is defined, with or without parameters.
  [[nodiscard]] bool has(std::string_view name, bool with_parameters) const;

  /// The next term. Or that which begins with `(` and `head`, or is `name` alone, where those have been
  /// taken.
  std::string term(Lexer& lexer);
  std::string call(Lexer& lexer, std::string_view head);
  std::string value(Lexer& lexer, std::string_view name);

  /// Takes from the room for text, as for one that is read once more.
  void spend(const Lexer& lexer, size_t bytes);

  /// The names that stand for a single word, and those words.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> aliases() const;

 private:
  struct Macro {
    size_t parameters = 0;
    /// With a mark for each use of a parameter.
    std::string body;
  };

  void write_term(Lexer& lexer, std::string& text, int depth);
  void write_call(Lexer& lexer, const std::string& head, std::string& text, int depth);
  void write_let(Lexer& lexer, std::string& text, int depth);
  void write_use(Lexer& lexer, const std::string& name, std::string& text, int depth);
  std::string take_word(Lexer& lexer);

  std::map<std::string, Macro, std::less<>> defined_;
  std::map<std::string, std::vector<std::string>> bound_;  // the innermost last
  size_t room_ = limits::kMacroBytes;
};

}  // namespace harrow
