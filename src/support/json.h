#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

/// Null stands for a value that is not known.
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& text, const std::optional<T>& value) { text = value ? json(*value) : json(); }
  static void from_json(const json& text, std::optional<T>& value) {
    value = text.is_null() ? std::nullopt : std::optional(text.get<T>());
  }
};

// The library's parser and printer take seconds to compile, so only json.cpp calls them.
namespace harrow {

/// Throws nlohmann::json::exception.
nlohmann::json parse_json(std::string_view text);
/// Null if `text` is no JSON.
nlohmann::json parse_json_or_null(std::string_view text);

/// On one line; and for people, indented and with a last newline. Bytes that are no UTF-8 are replaced.
std::string json_line(const nlohmann::json& value);
std::string json_text(const nlohmann::json& value);

}  // namespace harrow
