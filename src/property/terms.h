#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace harrow {

/// What a task reads, and when it is broken. The first are the options of their names, which
/// TaskProperty::settle() completes.
struct TaskTerms {
  std::optional<double> cutoff, pixel_share, min_iou, min_cosine, nms_iou;
  std::optional<std::int64_t> objects;
  std::vector<std::string> events;
  std::string detector;
  /// The text of `--target`.
  std::string phrase;
  /// What each token of a CTC model writes. The blank writes nothing.
  std::vector<std::string> tokens;
  /// Which end of an output's shape has the classes.
  bool classes_last = false;

  bool operator==(const TaskTerms&) const = default;
};

/// What the user has asked of a model on data or on a box. The members are the options of their names.
struct PropertyTerms {
  std::optional<double> at_least, at_most, tolerance;
  std::vector<std::string> increasing, decreasing, protected_columns;
  bool agrees = false;
  /// Empty for all.
  std::vector<std::uint32_t> elements;
  /// Names a kind of property that the terms above do not imply.
  std::string task;
  TaskTerms of_task;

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
