#include "engine/simd/tile.h"

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace harrow::simd {
namespace {

float* thread_memory(const Program& program) {
  thread_local hwy::AlignedVector<float> memory;
  const size_t needed =
      (program.kinks.size() + 2 * static_cast<size_t>(program.slots) + program.extra_slots) * program.lanes;
  if (memory.size() < needed) memory = hwy::AlignedVector<float>(needed);
  return memory.data();
}

}  // namespace

Tile::Tile(const Program& program)
    : program_(program),
      widths_(thread_memory(program)),
      arena_{widths_ + program.kinks.ends.size() * program.lanes, program.lanes, program.slots, widths_} {}

void Tile::read_differences(std::span<float> differences) const {
  const Rows& kinks = program_.kinks;
  const size_t pairs = differences.size() / std::max(kinks.size(), 1);
  for (int kink = 0; kink < kinks.size(); ++kink) {
    std::array<float, kWideTile / 2> sums{};
    for (int at = kinks.begin(kink); at < kinks.ends[kink]; ++at) {
      const float* values = arena_.value(kinks.sources[at]);
      for (size_t pair = 0; pair < pairs; ++pair)
        sums[pair] += std::abs(values[2 * pair] - values[2 * pair + 1]);
    }
    for (size_t pair = 0; pair < pairs; ++pair)
      differences[pair * kinks.size() + kink] =
          sums[pair] / static_cast<float>(kinks.ends[kink] - kinks.begin(kink));
  }
}

const float* Tile::neurons(NeuronReading reading) const {
  thread_local std::vector<float> values;
  values.resize(std::max(values.size(), static_cast<size_t>(program_.neurons.size()) * lanes()));
  read_neurons(program_, reading, arena_, values.data());
  return values.data();
}

}  // namespace harrow::simd
