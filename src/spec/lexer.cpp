#include "spec/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

constexpr size_t kBufferBytes = 1 << 16;
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr std::array<bool, 256> kEndsWord = [] {
  std::array<bool, 256> table{};
  for (const char letter : std::string_view(" \t\n\v\f\r();[\xC2"))
    table[static_cast<std::uint8_t>(letter)] = true;
  return table;
}();

}  // namespace

TextSource source_of(std::string_view text) {
  return [text](std::span<char> buffer) mutable {
    const size_t count = text.copy(buffer.data(), buffer.size());
    text.remove_prefix(count);
    return count;
  };
}

Lexer::Lexer(TextSource source, std::string file)
    : source_(std::move(source)), file_(std::move(file)), buffer_(kBufferBytes + 1, ' ') {
  refill();
  if (!buffer_.starts_with("\xFF\xFE") && !buffer_.starts_with("\xFE\xFF")) return;
  std::string whole = buffer_.substr(0, end_);  // UTF-16 is rare, and is decoded at once
  while (const size_t got = source_(buffer_)) whole.append(buffer_, 0, got);
  buffer_ = decode_text(std::move(whole), file_) + ' ';
  end_ = buffer_.size() - 1;
  drained_ = true;
}

Lexer::Lexer(std::string text, const Lexer& origin)
    : file_(origin.file_),
      buffer_(std::move(text) + ' '),
      end_(buffer_.size() - 1),
      drained_(true),
      line_(origin.taken_line_),
      taken_line_(origin.taken_line_) {}

void Lexer::refill() {
  if (drained_ || end_ - at_ > limits::kWordBytes + 1) return;
  std::memmove(buffer_.data(), &buffer_[at_], end_ - at_);
  end_ -= std::exchange(at_, 0);
  end_ += source_(std::span(buffer_).subspan(end_, kBufferBytes - end_));
  drained_ = end_ < kBufferBytes;
  buffer_[end_] = ' ';
}

void Lexer::skip_space() {
  for (bool comment = false;; ++at_) {
    if (end_ - at_ <= limits::kWordBytes + 1) {
      refill();
      if (at_ == end_) return;
    }
    const char letter = buffer_[at_];
    if (letter == ' ') continue;
    if (letter == '\n' || letter == '\r') {
      line_ += letter == '\r' && buffer_[at_ + 1] == '\n' ? 0 : 1;
      comment = false;
    } else if (comment || letter == ';') {
      comment = true;
    } else if (static_cast<std::uint8_t>(letter) >= 0x80) {
      const std::string_view rest(&buffer_[at_], end_ - at_);
      if (!rest.starts_with(kNoBreakSpace) && !rest.starts_with(kByteOrderMark)) return;
      at_ += rest.starts_with(kNoBreakSpace) ? 1 : 2;
    } else if (letter < '\t' || letter > '\r') {
      return;
    }
  }
}

size_t Lexer::end_of_token() const {
  const char first = buffer_[at_];
  if (first == '(' || first == ')') return at_ + 1;
  if (first == '"' || first == '[' || first == '|') {
    const size_t close = std::string_view(buffer_).substr(0, end_).find(first == '[' ? ']' : first, at_ + 1);
    if (close - at_ >= limits::kWordBytes) fail("a {} is never closed", first == '[' ? "'['" : "quote");
    return close + 1;
  }
  for (size_t end = at_ + 1;; ++end) {
    while (!kEndsWord[static_cast<std::uint8_t>(buffer_[end])]) ++end;
    if (buffer_[end] != kNoBreakSpace[0] || buffer_[end + 1] == kNoBreakSpace[1]) return end;
  }
}

std::string_view Lexer::take() {
  if (!peek()) fail("the file ends inside a bracket; add the missing ')', or copy the file again");
  taken_line_ = line_;
  const std::string_view token(&buffer_[at_], end_of_token() - at_);
  if (token.size() > limits::kWordBytes) {
    fail("{} is longer than the limit of {} bytes for a word", excerpt(token), limits::kWordBytes);
  }
  if (token[0] == '[' || token[0] == '"' || token[0] == '|') line_ += std::ranges::count(token, '\n');
  at_ += token.size();
  return token;
}

void Lexer::expect(std::string_view token) {
  if (const std::string_view found = take(); found != token)
    fail("expected '{}', found {}", token, excerpt(found));
}

bool Lexer::closes() {
  if (peek() != ')') return false;
  taken_line_ = line_;
  ++at_;
  return true;
}

void Lexer::skip_rest() {
  for (size_t depth = 0; depth > 0 || peek() != ')';) {
    const std::string_view token = take();
    depth = depth + (token == "(" ? 1 : 0) - (token == ")" ? 1 : 0);
  }
}

bool Lexer::take_list(Shape& numbers) {
  numbers.clear();
  if (peek() != '[') return false;
  const std::string_view list = take();
  const auto skip_blanks = [](const char* at) {  // the closing bracket stops it
    while (*at == ' ' || (*at >= '\t' && *at <= '\r')) ++at;
    return at;
  };
  for (const char* at = skip_blanks(&list[1]); *at != ']';) {
    const auto [end, fault] = std::from_chars(at, &list.back(), numbers.emplace_back());
    at = skip_blanks(end);
    if (fault != std::errc() || numbers.back() < 0 || (*at != ',' && *at != ']')) {
      fail("expected whole numbers from 0 such as [1,2], found {}", excerpt(list));
    }
    if (*at == ',') at = skip_blanks(at + 1);
  }
  return true;
}

}  // namespace harrow
