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
constexpr int kTallBlock = CacheLine::kFloats;

/// Flags are read a vector at a time, so that many more must follow the last.
constexpr int kSpareFlags = 16;

struct Fold;

/// A tile's memory, aligned for vectors.
struct Arena {
  float* data;
  /// By slot: false only if it holds zeros.
  bool* live;
  int lanes;
  /// From a slot to its gradient.
  int gradient_offset;
  /// [kink][lane].
  const float* widths;
  /// Without this, every slot stays live.
  bool skips = true;
  /// Where a ReLU would keep its slope, it keeps its operand.
  bool keeps_operands = false;
  /// May be null.
  const Fold* fold = nullptr;

  [[nodiscard]] float* value(int slot) const { return data + static_cast<std::ptrdiff_t>(slot) * lanes; }
  [[nodiscard]] float* gradient(int slot) const { return value(slot + gradient_offset); }
  [[nodiscard]] const float* width(int kink) const {
    return widths + static_cast<std::ptrdiff_t>(kink) * lanes;
  }
};

inline bool writes_gradients(const Product& product, const Arena& arena) {
  return product.groups[0].targets[0] >= arena.gradient_offset;
}

void execute(std::span<const Instruction> instructions, const Arena& arena);

/// For the instructions that slot_kernels.cpp leaves to element_kernels.cpp.
void execute_by_vectors(const Instruction& instruction, const Arena& arena);

/// These go lane by lane, as each has its own indices.
void run_by_lanes(const Lookup& lookup, const Arena& arena);
void run_by_lanes(const Gradient<Lookup>& gradient, const Arena& arena);
void run_by_lanes(const Rank& rank, const Arena& arena);

/// By whichever of the two below is expected to be faster.
void multiply(const Product& product, const Arena& arena);

/// These two give the same bits, unless there is a Fold. The second skips dead sources, and the targets that
/// the gate or the Fold settles.
void multiply_all(const Product& product, const Arena& arena);
void multiply_live(const Product& product, const Arena& arena);

/// Writes the values of all neurons, as [neuron][lane].
void read_neurons(const Program& program, NeuronReading reading, const Arena& arena, float* values);

/// Floats in one vector.
int vector_lanes();

const char* instruction_set();

/// Runs `rounds` of independent multiply-adds in registers, and returns how many operations that was.
double spin_multipliers(size_t rounds);

}  // namespace harrow::simd
