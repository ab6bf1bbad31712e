#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "spec/spec.h"

// A *target* is a class or a disjunct that the user wants reached in its own right.
namespace harrow {

/// The class that a robustness spec protects: each disjunct says no more than that another output is at least
/// as high. Nothing for any other spec.
std::optional<std::int64_t> label_of(const Spec& spec);

/// The class other than `label` with the highest of `scores`.
std::int64_t best_rival(std::span<const double> scores, std::int64_t label);

/// Some numbers, or all that there are.
struct Selection {
  bool all = false;
  /// Rising.
  std::vector<std::int64_t> numbers;

  /// Nothing, `all`, or numbers from `least` with commas between them. Throws InputError with the cause
  /// alone.
  static Selection parse(std::string_view text, std::int64_t least);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool empty() const { return !all && numbers.empty(); }
};

/// A part of a spec's unsafe region. Its formula has one choice, with one alternative for each target.
struct TargetedSpec {
  Spec spec;
  std::vector<std::int64_t> targets;
};

/// Where one of `classes` alone has the highest score. Classes that the spec allows, such as its label, are
/// left out. Both throw InputError with the cause alone.
TargetedSpec target_classes(const Spec& spec, const Selection& classes);
/// Disjuncts are counted from 1.
TargetedSpec target_disjuncts(const Spec& spec, const Selection& chosen);

}  // namespace harrow
