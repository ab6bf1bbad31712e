#pragma once

#include <span>

#include "region/transform.h"
#include "support/random.h"

// Mutations on the host, for what a Start cannot describe. They work on positions (see point_at()), and leave
// them within [0, 1].
namespace harrow::mutators {

/// Anywhere in the box, with a random share of the inputs on one of their bounds.
void scatter(std::span<float> position, Random& random);

/// Adds normal noise with one `deviation` for all inputs.
void jitter(std::span<float> position, float deviation, Random& random);

/// Adds each input's `radius` times standard normal noise.
void noise(std::span<float> position, std::span<const float> radius, Random& random);

/// Sets from 1 to 9 inputs to anywhere between their bounds.
void speckle(std::span<float> position, Random& random);

// These work on an image's transform, and leave it within `limits`.

/// Adds up to its limit to one parameter.
void nudge(Transform& transform, size_t parameter, const TransformLimits& limits, Random& random);

/// Each parameter is 0, anywhere, or at a limit. Without limits it draws no number.
Transform any_transform(const TransformLimits& limits, Random& random);

}  // namespace harrow::mutators
