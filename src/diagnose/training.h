#pragma once

#include <span>

#include "diagnose/examples.h"
#include "diagnose/interventions.h"

// Weaknesses that show against the training data. Without that, they are not measured.
namespace harrow {

/// Whether some classes were rare in training, and their originals lie nearer to a boundary than the others'.
Weakness find_imbalance(const Subject& subject, const std::vector<Case>& cases, const Examples& originals,
                        const Examples* training);

/// Whether the model is much better on the training data than on the originals, outside the classes whose
/// failures are `explained`.
Weakness find_overfitting(const Subject& subject, const Examples& originals, const Examples* training,
                          std::span<const std::int64_t> explained);

/// Mann and Whitney's statistic as a z-score: positive if `first` tends to be higher. It is 0 if either is
/// empty.
double rank_score(std::span<const float> first, std::span<const float> second);

}  // namespace harrow
