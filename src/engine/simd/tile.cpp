#include "engine/simd/tile.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <valarray>

namespace harrow::simd {
namespace {

size_t all_slots(const Program& program) {
  return 2 * static_cast<size_t>(program.slots) + program.extra_slots;
}

float* thread_memory(const Program& program) {
  // In huge pages, where the system gives them on request: a tile's accesses are scattered over megabytes.
  constexpr size_t kHugePage = 2 << 20;
  thread_local std::unique_ptr<void, decltype(&std::free)> memory(nullptr, std::free);
  thread_local size_t bytes = 0;
  const size_t needed = sizeof(float) * (program.kinks.size() + all_slots(program)) * program.lanes;
  if (bytes < needed) {
    const size_t rounded = (needed + kHugePage - 1) / kHugePage * kHugePage;
    bytes = 0;
    memory.reset();
    memory.reset(std::aligned_alloc(kHugePage, rounded));
    if (!memory) throw std::bad_alloc();
    ::madvise(memory.get(), rounded, MADV_HUGEPAGE);
    std::memset(memory.get(), 0, rounded);
    bytes = rounded;
  }
  return static_cast<float*>(memory.get());
}

/// All live, since nothing is known of the memory.
bool* thread_flags(const Program& program) {
  thread_local std::valarray<bool> flags;
  const size_t needed = all_slots(program) + kSpareFlags;
  if (flags.size() < needed) flags.resize(needed);
  std::fill_n(&flags[0], needed, true);
  return &flags[0];
}

}  // namespace

Tile::Tile(const Program& program, bool skips, const Fold* fold)
    : program_(program),
      widths_(thread_memory(program)),
      arena_{.data = widths_ + program.kinks.ends.size() * program.lanes,
             .live = thread_flags(program),
             .lanes = program.lanes,
             .gradient_offset = program.slots,
             .widths = widths_,
             .skips = skips,
             .fold = fold} {}

void Tile::forward() const {
  execute(program_.forward, arena_);
}

void Tile::backward() const {
  std::fill_n(arena_.live + program_.slots + program_.output, program_.outputs, true);
  execute(program_.backward, arena_);
  std::fill_n(arena_.live + program_.slots, program_.inputs, true);  // the caller may add to them
}

void Tile::forward_for_differences(std::span<float> differences) const {
  Arena arena = arena_;
  arena.keeps_operands = true;
  execute(program_.forward, arena);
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
