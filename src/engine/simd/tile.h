#pragma once

#include <span>
#include <vector>

#include "engine/simd/kernels.h"
#include "engine/simd/program.h"

namespace harrow::simd {

/// One tile of lanes on its way through a program. Its buffers are [element][lane]. They lie in memory that
/// belongs to the calling thread and serves all programs, so a thread can use only one Tile at a time.
class Tile {
 public:
  explicit Tile(const Program& program);

  [[nodiscard]] int lanes() const { return arena_.lanes; }

  [[nodiscard]] float* inputs() const { return arena_.value(0); }
  void forward() const { execute(program_.forward, arena_); }
  [[nodiscard]] const float* outputs() const { return arena_.value(program_.output); }

  /// Valid until the thread's next call.
  [[nodiscard]] const float* neurons(NeuronReading reading) const;

  /// Between forward() and backward(); see Pass::differences. It reads as many pairs as there is room for.
  void read_differences(std::span<float> differences) const;

  /// [kink][lane], to be filled before backward().
  [[nodiscard]] float* widths() const { return widths_; }
  /// To be filled between forward() and backward().
  [[nodiscard]] float* output_weights() const { return arena_.gradient(program_.output); }
  void backward() const { execute(program_.backward, arena_); }
  [[nodiscard]] float* gradients() const { return arena_.gradient(0); }

 private:
  const Program& program_;
  float* widths_;
  Arena arena_;
};

}  // namespace harrow::simd
