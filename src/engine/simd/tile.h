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
  /// Unless it `skips`, it does all of the arithmetic. `fold` may be null; with one, the inputs must lie in
  /// its box, and the gradients of pinned inputs mean nothing.
  Tile(const Program& program, bool skips, const Fold* fold = nullptr);

  [[nodiscard]] int lanes() const { return arena_.lanes; }

  [[nodiscard]] float* inputs() const { return arena_.value(0); }
  /// [kink][lane], to be filled before forward().
  [[nodiscard]] float* widths() const { return widths_; }
  void forward() const;
  [[nodiscard]] const float* outputs() const { return arena_.value(program_.output); }

  /// Valid until the thread's next call.
  [[nodiscard]] const float* neurons(NeuronReading reading) const;

  /// A forward() that backward() cannot follow. It gives as many pairs of Pass::differences as there is room
  /// for.
  void forward_for_differences(std::span<float> differences) const;

  /// To be filled between forward() and backward().
  [[nodiscard]] float* output_weights() const { return arena_.gradient(program_.output); }
  void backward() const;
  [[nodiscard]] float* gradients() const { return arena_.gradient(0); }

 private:
  const Program& program_;
  float* widths_;
  Arena arena_;
};

}  // namespace harrow::simd
