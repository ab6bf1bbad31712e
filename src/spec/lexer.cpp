#include "spec/lexer.h"

#include <algorithm>

#include "support/text.h"

namespace harrow {
namespace {

bool is_space(char letter) {
  return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

bool is_bracket(char letter) {
  return letter == '(' || letter == ')';
}

bool is_no_break_space(std::string_view text, size_t at) {
  return text[at] == '\xC2' && text.substr(at + 1, 1) == "\xA0";
}

}  // namespace

std::string_view Lexer::take() {
  if (next_.empty()) fail("the file ends inside a bracket; add the missing ')', or copy the file again");
  const std::string_view token = next_;
  taken_at_ = scanned_ - token.size();
  scan();
  return token;
}

void Lexer::expect(std::string_view token) {
  if (const std::string_view found = take(); found != token)
    fail("expected '{}', found {}", token, excerpt(found));
}

bool Lexer::closes() {
  if (next_ != ")") return false;
  take();
  return true;
}

void Lexer::scan() {
  const std::string_view text = text_;
  size_t at = scanned_;
  while (at < text.size()) {
    if (is_space(text[at])) {
      ++at;
    } else if (text[at] == ';') {
      at = std::min(text.find('\n', at), text.size());
    } else if (is_no_break_space(text, at)) {
      at += 2;
    } else {
      break;
    }
  }
  size_t end = at;
  if (at < text.size() && is_bracket(text[at])) {
    ++end;
  } else {
    while (end < text.size() && !is_space(text[end]) && !is_bracket(text[end]) && text[end] != ';' &&
           !is_no_break_space(text, end)) {
      ++end;
    }
  }
  next_ = text.substr(at, end - at);
  scanned_ = end;
}

std::string Lexer::place() const {
  return at_line(file_, 1 + static_cast<size_t>(std::ranges::count(text_.substr(0, taken_at_), '\n')));
}

}  // namespace harrow
