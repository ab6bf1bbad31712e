#include "options/ini.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "harrow/error.h"
#include "support/text.h"

namespace harrow::ini {
namespace {

constexpr std::string_view kEscaping = "$'";

std::string unescaped(std::string_view text) {
  std::string value;
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '\\') {
      const std::string_view code = text.substr(at, 4);
      if (code.size() < 4 || code[1] != 'x' ||
          std::from_chars(&code[2], code.end(), byte, 16).ptr != code.end())
        throw InputError(fmt::format("expected a byte such as \\x0a, found {}", excerpt(code)));
      at += 3;
    }
    value += static_cast<char>(byte);
  }
  return value;
}

bool is_control(unsigned char byte) {
  return byte < ' ' || byte == 0x7f;
}

/// Takes the first value off `text`. What is left is empty, a comment, or starts with one of `separators`.
std::string take_value(std::string_view& text, std::string_view separators) {
  const auto separates = [&](char letter) { return separators.find(letter) != std::string_view::npos; };
  text = trim(text);
  if (text.starts_with(kEscaping)) return unescaped(take_value(text = text.substr(1), separators));
  if (text.starts_with('"') || text.starts_with('\'')) {
    std::string value;
    for (size_t at = 1; at < text.size(); ++at) {
      if (text[at] == text[0] && text.substr(at + 1, 1) != text.substr(0, 1)) {
        text = trim(text.substr(at + 1));
        if (!text.empty() && !starts_comment(text) && !separates(text[0]))
          throw InputError(fmt::format("{} follows the closing quote", excerpt(text)));
        return value;
      }
      value += text[at];
      at += text[at] == text[0] ? 1 : 0;
    }
    throw InputError("a quote is never closed");
  }
  size_t end = 0;
  for (bool spaced = false; end < text.size(); ++end) {
    if (separates(text[end]) || (spaced && starts_comment(text.substr(end)))) break;
    spaced = text[end] == ' ' || text[end] == '\t';
  }
  std::string value(trim(text.substr(0, end)));
  text.remove_prefix(end);
  return value;
}

}  // namespace

bool starts_comment(std::string_view text) {
  return text.starts_with('#') || text.starts_with(';');
}

std::string read_value(std::string_view text) {
  return take_value(text, "");
}

std::vector<std::string> read_alternatives(std::string_view text) {
  std::vector<std::string> values = {take_value(text, "|")};
  while (text.starts_with('|')) {
    text = trim(text.substr(1));
    values.push_back(starts_comment(text) ? "" : take_value(text, "|"));
  }
  return values;
}

std::string write_value(const std::string& value) {
  if (std::ranges::any_of(value, is_control)) {
    std::string escaped(kEscaping);
    for (const char byte : value)
      escaped += is_control(byte) || byte == '\\' || byte == '\'' ? fmt::format("\\x{:02x}", byte)
                                                                  : std::string(1, byte);
    return escaped + '\'';
  }
  if (value == trim(value) && value.find_first_of("\"'#;") == std::string::npos) return value;
  std::string quoted = "\"";
  for (const char letter : value) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace harrow::ini
