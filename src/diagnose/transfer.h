#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "problem/stored_rows.h"
#include "support/random.h"

namespace harrow {

/// What a run's findings do to another model.
struct Transfer {
  static constexpr int kNoiseDraws = 10;

  std::string model;
  /// The search never saw it.
  bool held_out = true;
  std::int64_t findings = 0;
  /// Those whose original the model gets right, and of those, the ones that break it.
  std::int64_t counted = 0;
  std::int64_t transferred = 0;
  /// The same for noise in place of each counted finding, as a mean over the draws.
  double by_noise = 0;
};

/// For each row's deepest violation. Throws InputError.
Transfer transfer(const Catalog& run, StoredRows& rows, const std::filesystem::path& model);

/// A random point of `box` that is as far from `original` as `point` is, by the largest and by the Euclidean
/// distance of their shades.
std::vector<double> noise_like(std::span<const double> point, std::span<const double> original,
                               const Box& box, const Palette& palette, Random& random);

}  // namespace harrow
