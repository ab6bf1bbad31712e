#pragma once

#include <array>
#include <cstdint>

namespace harrow::diff {

/// What is asked of a back end: the outputs; or the gradient of each input, for given weights of the outputs;
/// or the tangent of each output, for given tangents of the inputs.
enum class Mode : std::uint8_t { kOutputs, kReverse, kForward };
constexpr std::array kModeNames = {"outputs", "reverse", "forward"};

}  // namespace harrow::diff
