#include "engine/simd/tile.h"

#include <hwy/aligned_allocator.h>

namespace harrow::simd {
namespace {

/// Slots before the program's own: the softness, the leaks, and scratch.
constexpr size_t kExtraSlots = 3;

float* thread_memory(const Program& program) {
  thread_local hwy::AlignedVector<float> memory;
  const size_t needed = (kExtraSlots + 2 * static_cast<size_t>(program.slots)) * program.lanes;
  if (memory.size() < needed) memory = hwy::AlignedVector<float>(needed);
  return memory.data();
}

}  // namespace

Tile::Tile(const Program& program)
    : program_(program),
      softness_(thread_memory(program)),
      leaks_(softness_ + program.lanes),
      scratch_(leaks_ + program.lanes),
      arena_{scratch_ + program.lanes, program.lanes, program.slots, softness_, leaks_} {}

std::span<const float> Tile::neuron(int index) const {
  const Rows& neurons = program_.neurons;
  const auto slots = std::span(neurons.sources).first(neurons.ends[index]).subspan(neurons.begin(index));
  const auto count = static_cast<size_t>(lanes());
  if (slots.size() == 1) return {arena_.value(slots[0]), count};
  largest_magnitude(slots, arena_, scratch_);
  return {scratch_, count};
}

}  // namespace harrow::simd
