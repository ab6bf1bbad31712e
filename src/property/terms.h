#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace harrow {

/// What the user has asked of a model on data or on a box. The members are the options of their names.
struct PropertyTerms {
  std::optional<double> at_least, at_most, tolerance;
  std::vector<std::string> increasing, decreasing, protected_columns;
  bool agrees = false;
  /// Empty for all.
  std::vector<std::uint32_t> elements;
  /// Names a kind of property that the terms above do not imply.
  std::string task;

  /// The name of its Property.
  [[nodiscard]] std::string kind() const {
    if (!task.empty()) return task;
    if (agrees) return "agreement";
    if (!increasing.empty() || !decreasing.empty()) return "monotonicity";
    if (!protected_columns.empty()) return "fairness";
    return at_least || at_most || tolerance ? "bounds" : "robustness";
  }

  bool operator==(const PropertyTerms&) const = default;
};

}  // namespace harrow
