#include "engine/simd/lane_engine.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <valarray>

#include "engine/simd/compiler.h"
#include "engine/simd/fold.h"
#include "engine/simd/kernels.h"
#include "engine/simd/pages.h"
#include "model/layers.h"

namespace harrow {
namespace simd {
namespace {

size_t all_slots(const Program& program) {
  return 2 * static_cast<size_t>(program.slots) + program.extra_slots;
}

/// All live, since nothing is known of the memory.
bool* thread_flags(const Program& program) {
  thread_local std::valarray<bool> flags;
  const size_t needed = all_slots(program) + kSpareFlags;
  if (flags.size() < needed) flags.resize(needed);
  std::fill_n(&flags[0], needed, true);
  return &flags[0];
}

class LaneTile : public Tile {
 public:
  LaneTile(const Program& program, bool skips) : Tile(program.lanes), program_(program), skips_(skips) {}

  void confine(std::span<const float> lower, std::span<const float> upper) override {
    fold_ = lower.empty() || !skips_ ? std::nullopt : Fold::of(program_, lower, upper);
  }

  void enter() override {
    const size_t kinks = program_.kinks.size();
    float* memory = thread_memory((kinks + all_slots(program_) + program_.neurons.size()) * lanes());
    arena_ = {.data = memory + kinks * lanes(),
              .live = thread_flags(program_),
              .lanes = lanes(),
              .gradient_offset = program_.slots,
              .widths = memory,
              .skips = skips_,
              .fold = fold_ ? &*fold_ : nullptr};
    buffers() = {arena_.value(0),
                 memory,
                 arena_.value(program_.output),
                 arena_.gradient(program_.output),
                 arena_.gradient(0),
                 arena_.data + all_slots(program_) * lanes()};
  }

  void forward(const Forward& how) override {
    execute(program_.forward, arena_);
    if (how.neurons) read_neurons(program_, *how.neurons, arena_, buffers().neurons);
  }

  void backward() override {
    std::fill_n(arena_.live + program_.slots + program_.output, program_.outputs, true);
    execute(program_.backward, arena_);
    std::fill_n(arena_.live + program_.slots, program_.inputs, true);  // the caller may add to them
  }

  void forward_for_differences(std::span<float> differences) override {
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

 private:
  const Program& program_;
  bool skips_;
  std::optional<Fold> fold_;
  Arena arena_{};
};

}  // namespace
}  // namespace simd

LaneEngine::LaneEngine(const Graph& graph, ThreadPool& pool, bool skips)
    : SimdEngine(dimensions_of(expand_layers(graph)), pool), program_(simd::compile(graph)), skips_(skips) {}

int LaneEngine::natural_batch(int threads) const {
  // A thread of a tiny network takes several tiles, so that handing them out costs little beside them.
  constexpr double kWorkPerThread = 1e7;
  const double tiles = std::clamp(kWorkPerThread / work(program_.lanes), 1.0, 4.0);
  return program_.lanes * static_cast<int>(tiles) * threads;
}

double LaneEngine::work(int lanes) const {
  const int tiles = (lanes + program_.lanes - 1) / program_.lanes;
  return tiles * program_.lanes * (dimensions().flops + kLaneOverhead);
}

double LaneEngine::lane_bytes() const {
  return sizeof(float) * static_cast<double>(simd::all_slots(program_));
}

std::unique_ptr<simd::Tile> LaneEngine::make_tile() const {
  return std::make_unique<simd::LaneTile>(program_, skips_);
}

}  // namespace harrow
