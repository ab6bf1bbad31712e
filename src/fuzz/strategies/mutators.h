#pragma once

#include <span>

#include "support/random.h"

// Start mutations. They work on positions (see point_at()), and leave them within [0, 1].
namespace harrow::mutators {

/// Anywhere in the box, with a random share of the inputs on one of their bounds.
void scatter(std::span<float> position, Random& random);

/// Adds normal noise with one `deviation` for all inputs.
void jitter(std::span<float> position, float deviation, Random& random);

/// Adds each input's `radius` times a random sign.
void boundary(std::span<float> position, std::span<const float> radius, Random& random);

/// Adds each input's `radius` times standard normal noise.
void noise(std::span<float> position, std::span<const float> radius, Random& random);

}  // namespace harrow::mutators
