#pragma once

#include <cstddef>
#include <span>

#include "engine/simd/program.h"
#include "model/neuron_reading.h"

// Each kernel is compiled for several instruction sets, and the best that the processor has is chosen at run
// time.
namespace harrow::simd {

/// The most outputs in a Product's block: normally, and when there is only one vector to multiply.
constexpr int kBlock = 6;
constexpr int kTallBlock = 12;

/// A tile's memory, aligned for vectors.
struct Arena {
  float* data;
  int lanes;
  /// From a slot to its gradient.
  int gradient_offset;
  /// [kink][lane].
  const float* widths;

  [[nodiscard]] float* value(int slot) const { return data + static_cast<std::ptrdiff_t>(slot) * lanes; }
  [[nodiscard]] float* gradient(int slot) const { return value(slot + gradient_offset); }
  [[nodiscard]] const float* width(int kink) const {
    return widths + static_cast<std::ptrdiff_t>(kink) * lanes;
  }
};

void execute(std::span<const Instruction> instructions, const Arena& arena);

void multiply(const Product& product, const Arena& arena);

/// Writes the values of all neurons, as [neuron][lane].
void read_neurons(const Program& program, NeuronReading reading, const Arena& arena, float* values);

/// Floats in one vector.
int vector_lanes();

const char* instruction_set();

/// Runs `rounds` of independent multiply-adds in registers, and returns how many operations that was.
double spin_multipliers(size_t rounds);

}  // namespace harrow::simd
