#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <utility>

namespace harrow {

/// Something to tell the user; see console::say().
struct Notice {
  /// An error is why a row, a gate or the command failed.
  enum class Level : std::uint8_t { kInfo, kNote, kWarning, kError };

  Level level = Level::kInfo;
  /// The file or the model that it is about; may be empty.
  std::string subject;
  std::string text;

  static Notice info(std::string text) { return {Level::kInfo, "", std::move(text)}; }
  static Notice note(std::string text) { return note("", std::move(text)); }
  static Notice note(std::string subject, std::string text) {
    return {Level::kNote, std::move(subject), std::move(text)};
  }
  static Notice warning(std::string subject, std::string text) {
    return {Level::kWarning, std::move(subject), std::move(text)};
  }
  static Notice error(std::string text) { return {Level::kError, "", std::move(text)}; }

  /// As people see it, such as "a.onnx: warning: its gradients look masked".
  [[nodiscard]] std::string line() const {
    const char* label = level == Level::kNote ? "note: " : level == Level::kWarning ? "warning: " : "";
    return (subject.empty() ? "" : subject + ": ") + label + text;
  }

  auto operator<=>(const Notice&) const = default;
};

}  // namespace harrow
