#pragma once

#include <nlohmann/json.hpp>
#include <optional>

/// Null stands for a value that is not known.
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& text, const std::optional<T>& value) { text = value ? json(*value) : json(); }
  static void from_json(const json& text, std::optional<T>& value) {
    value = text.is_null() ? std::nullopt : std::optional(text.get<T>());
  }
};
