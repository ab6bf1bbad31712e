#pragma once

#include <memory>
#include <vector>

#include "engine/simd/channels/step.h"
#include "model/graph.h"

namespace harrow::simd::channels {

struct Buffer {
  std::int64_t size = 0;
  /// Null unless it is constant.
  Floats values;
  /// The caller reads or writes it, so nothing else takes its memory.
  bool is_kept = false;
  /// Its elements then lie elsewhere than floats would, so no step can write in their place.
  bool may_hold_halves = false;
  /// In a tile's memory; see plan_memory().
  std::int64_t place = 0;
};

/// What a forward pass may note on its way.
enum class Observation : std::uint8_t { kNone, kNeurons, kKinks };

/// Steps that run together: each Range that the first has made goes through the others while it is in cache.
struct Chain {
  struct Link {
    std::unique_ptr<Step> step;
    /// Unless this is kNone, the step runs only for it.
    Observation purpose = Observation::kNone;
  };

  /// Whether `step` can go at the end.
  [[nodiscard]] bool takes(const Step& step) const;
  void run(const Frame& frame, Observation observation) const;

  std::vector<Link> links;
};

/// Whether `step` goes through the memory of one of its views just as through its first target's.
bool walks(const Step& step, const View& view);

/// A graph, compiled.
struct Program {
  /// Of a coarse pass and its gradient.
  [[nodiscard]] double cycles() const;

  std::vector<Buffer> buffers;
  std::vector<Chain> forward, backward;
  /// Of a tile's memory, and the halves of its anchor.
  std::int64_t floats = 0;
  std::int64_t anchor_size = 0;

  /// Buffers that are kept, all row-major.
  int inputs = 0, outputs = 0, output_weights = 0, gradients = 0, neurons = 0, kink_samples = 0;
  /// Where the samples of what each Kink reads end.
  std::vector<std::int64_t> kink_ends;
};

/// Gives each buffer its place. Those that are never needed at once share memory, so that a pass stays in
/// cache.
void plan_memory(Program& program);

}  // namespace harrow::simd::channels
