#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "support/error.h"
#include "support/tensors.h"

namespace harrow {

/// Fills its argument with the next bytes of a text, unless the text ends first. Returns their number.
using TextSource = std::function<size_t(std::span<char>)>;

/// `text` must outlive the result.
TextSource source_of(std::string_view text);

/// Splits S-expression text into brackets, words, and text between quotes or bars, skipping white space and
/// `;` comments. It holds only a small piece of the text at a time.
class Lexer {
 public:
  Lexer(TextSource source, std::string file);
  /// For `text` that stands in for what `origin` has last taken, also in messages.
  Lexer(std::string text, const Lexer& origin);

  /// The first letter of the next token; nothing at the end of the text.
  std::optional<char> peek() {
    skip_space();
    return at_ < end_ ? std::optional(buffer_[at_]) : std::nullopt;
  }

  /// Takes the next token, which is valid until the next call. The end of the text is an error.
  std::string_view take();
  void expect(std::string_view token);
  /// Takes the next token if it is `)`.
  bool closes();
  /// Takes all up to the `)` that closes the current bracket, but not that.
  void skip_rest();
  /// Takes a list such as `[1, 2]` into `numbers`, if one comes next. Clears them in any case.
  bool take_list(Shape& numbers);

  /// Of the token last taken.
  [[nodiscard]] size_t line() const { return taken_line_; }
  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] bool is_stand_in() const { return !source_; }

  /// Throws an InputError at the line of the token last taken.
  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> cause, Args&&... args) const {
    reject(at_line(file_, taken_line_), cause, std::forward<Args>(args)...);
  }

 private:
  void skip_space();
  /// Makes sure that the buffer holds a whole token, or the rest of the text.
  void refill();
  [[nodiscard]] size_t end_of_token() const;

  TextSource source_;
  std::string file_;
  std::string buffer_;  // the text is in [at_, end_), and a space follows it
  size_t at_ = 0;
  size_t end_ = 0;
  bool drained_ = false;
  size_t line_ = 1;
  size_t taken_line_ = 1;
};

}  // namespace harrow
