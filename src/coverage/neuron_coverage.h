#pragma once

#include <cstdint>
#include <span>

/// Neuron coverage: one cell for each neuron, reached when the neuron fires.
namespace harrow::neuron_coverage {

/// A neuron fires above this value.
constexpr float kThreshold = 0.1F;

/// Takes the value, in each lane, of a neuron that is not covered yet. Sets `novel` for the lanes in which it
/// fires, and says whether there are any.
bool observe(std::span<const float> values, std::span<std::uint8_t> novel);

}  // namespace harrow::neuron_coverage
