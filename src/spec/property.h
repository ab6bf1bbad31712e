#pragma once

#include <optional>
#include <span>
#include <vector>

#include "spec/spec.h"

// The specs that users need not write. Each is unsafe where its property fails.
namespace harrow {

/// The values that one input may take.
struct Range {
  double low = 0;
  double high = 0;
  /// Unless empty, only these, which rise.
  std::vector<double> values;
};

/// What is known of a spec before its property is.
struct Region {
  std::vector<Range> ranges;
  /// See Spec.
  std::vector<std::uint32_t> whole;
  std::map<std::uint32_t, std::string> names;
};

/// The outputs of one network.
struct Scores {
  std::uint32_t count = 0;
  /// Unless empty, a property that compares values speaks of these alone.
  std::vector<std::uint32_t> chosen;
  /// With one, the last score alone decides: class 1 lies above it. A single score must have one.
  std::optional<double> cutoff;

  [[nodiscard]] std::int64_t classes() const { return std::max<std::int64_t>(count, 2); }
  [[nodiscard]] std::int64_t class_of(std::span<const double> values) const;
};

/// `label` stays ahead of all other classes.
Spec keeps_class(const Region& region, const Scores& scores, std::int64_t label);

/// Each chosen output stays within its entry of `limits`, whose ends may be infinite.
Spec stays_within(const Region& region, const Scores& scores, std::span<const Range> limits);

/// What it takes for two networks to answer alike.
struct Likeness {
  /// How far their chosen outputs may differ. Without it, they must give the same class.
  std::optional<double> tolerance;
  /// If not negative, only those differences in class count where one of the two gives this one.
  std::int64_t label = -1;
};

/// An input in which the second of two rows may differ from the first.
struct Variation {
  std::uint32_t input = 0;
  Range second;
  /// For monotonicity: 1 if the outputs must not fall as it rises, and -1 if they must not rise.
  int direction = 0;
};

// In these, `network` declares the tensors of one model, of which the spec makes two.

/// Two models answer alike on the same inputs.
Spec agrees(const Region& region, const Scores& scores, const NetworkDeclaration& network,
            const Likeness& likeness);

/// The model answers alike on two rows that differ only in `variations`.
Spec ignores(const Region& region, const Scores& scores, const NetworkDeclaration& network,
             std::span<const Variation> variations, const Likeness& likeness);

/// Where one of `variations` moves in its direction, no chosen output falls by more than its entry of
/// `tolerances`.
Spec is_monotonic(const Region& region, const Scores& scores, const NetworkDeclaration& network,
                  std::span<const Variation> variations, std::span<const double> tolerances);

}  // namespace harrow
