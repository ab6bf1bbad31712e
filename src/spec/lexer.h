#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "support/error.h"

namespace harrow {

/// Splits S-expression text into brackets and words, skipping white space and `;` comments.
class Lexer {
 public:
  Lexer(std::string_view text, std::string file) : text_(text), file_(std::move(file)) { scan(); }

  /// The next token; empty at the end of the text.
  [[nodiscard]] std::string_view peek() const { return next_; }

  /// Takes the next token. The end of the text is an error.
  std::string_view take();
  void expect(std::string_view token);
  /// Takes the next token if it is `)`.
  bool closes();

  /// Throws an InputError at the line of the token last taken.
  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> cause, Args&&... args) const {
    reject(place(), cause, std::forward<Args>(args)...);
  }

 private:
  void scan();
  [[nodiscard]] std::string place() const;

  std::string_view text_;
  std::string file_;
  std::string_view next_;
  size_t scanned_ = 0;
  size_t taken_at_ = 0;
};

}  // namespace harrow
