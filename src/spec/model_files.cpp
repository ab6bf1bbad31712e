#include "spec/model_files.h"

#include "support/text.h"

namespace harrow {
namespace {

/// Takes `mark`, and the white space around it, if it comes next.
bool skip(std::string_view& text, char mark) {
  if (!text.starts_with(mark)) return false;
  text = trim(text.substr(1));
  return true;
}

/// A Python string. A backslash that escapes nothing stays, as in a path from Windows.
std::optional<std::string> take_quoted(std::string_view& text) {
  if (!text.starts_with('\'') && !text.starts_with('"')) return std::nullopt;
  std::string value;
  for (size_t at = 1; at < text.size(); ++at) {
    if (text[at] == text[0]) {
      text = trim(text.substr(at + 1));
      return value;
    }
    if (text[at] == '\\' && at + 1 < text.size() && (text[at + 1] == '\\' || text[at + 1] == text[0])) ++at;
    value += text[at];
  }
  return std::nullopt;
}

std::string quote(const std::string& text) {
  std::string result = "'";
  for (const char letter : text) {
    if (letter == '\'' || letter == '\\') result += '\\';
    result += letter;
  }
  return result + "'";
}

}  // namespace

bool is_model_list(std::string_view text) {
  return skip(text, '[') && skip(text, '(');
}

std::optional<ModelFiles> parse_model_files(std::string_view text) {
  if (!is_model_list(text)) return ModelFiles{{"", text}};
  ModelFiles files;
  for (skip(text, '['); skip(text, '('); skip(text, ',')) {
    const std::optional<std::string> network = take_quoted(text);
    const std::optional<std::string> path = skip(text, ',') ? take_quoted(text) : std::nullopt;
    if (!network || !path || network->empty() || path->empty() || !skip(text, ')')) return std::nullopt;
    files.push_back({*network, *path});
  }
  return text == "]" ? std::optional(files) : std::nullopt;
}

std::string to_string(const ModelFiles& files) {
  if (files.size() == 1 && files[0].network.empty()) return files[0].path.string();
  std::string text;
  for (const ModelFile& file : files) {
    text += (text.empty() ? "[(" : ", (") + quote(file.network) + ", " + quote(file.path.string()) + ")";
  }
  return files.empty() ? text : text + "]";
}

}  // namespace harrow
