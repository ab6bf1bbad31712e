#pragma once

#include <array>
#include <optional>
#include <span>

#include "records/catalog.h"

namespace harrow {

/// The ends of Wilson's 95% confidence interval.
using Interval = std::array<double, 2>;
Interval interval_of(std::int64_t successes, std::int64_t trials);

/// A share of all samples. It is not known while a sample could still count either way.
struct Accuracy {
  std::optional<double> share;
  std::optional<Interval> interval;
  /// The share if all such samples count against it, and if all count for it.
  Interval range{0, 1};
};

/// Whether nothing is known of its region: it is unsearched, empty or in error.
bool is_undecided(const Result& result);

/// The samples that the model gets right.
Accuracy clean_accuracy(std::span<const Result> results);

/// For each row, whether it is undecided, or is broken only at larger radii and has had no search at this
/// one.
std::vector<bool> unsearched_at(const Catalog& run, std::span<const Result> results, double epsilon);

/// Those that it gets right, and for which a search at `epsilon` or a larger radius has found nothing.
Accuracy robust_accuracy(const Catalog& run, std::span<const Result> results, double epsilon);

}  // namespace harrow
