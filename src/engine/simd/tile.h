#pragma once

#include <optional>
#include <span>

#include "model/neuron_reading.h"

namespace harrow::simd {

/// Lanes that go through a network together. Its buffers are [element][lane], with room for whole vectors.
/// They lie in memory that belongs to a thread and serves all tiles, and last until another tile enters it.
class Tile {
 public:
  struct Forward {
    /// See Chunk::coarse. The first such pass since drop_anchor() gives exact outputs.
    bool coarse = false;
    /// backward() may follow.
    bool gradients = true;
    std::optional<NeuronReading> neurons;
  };

  explicit Tile(int lanes) : lanes_(lanes) {}
  Tile(const Tile&) = delete;
  Tile& operator=(const Tile&) = delete;
  virtual ~Tile() = default;

  [[nodiscard]] int lanes() const { return lanes_; }

  /// Takes the calling thread's memory.
  virtual void enter() = 0;
  /// Promises that all lanes stay in this box, so that the gradients of its pinned inputs need mean nothing.
  /// Empty bounds take that back. It comes before enter().
  virtual void confine(std::span<const float> /*lower*/, std::span<const float> /*upper*/) {}
  /// The next points are not near the last.
  virtual void drop_anchor() {}

  [[nodiscard]] float* inputs() const { return buffers_.inputs; }
  /// By Kink, to be filled before forward().
  [[nodiscard]] float* widths() const { return buffers_.widths; }
  virtual void forward(const Forward& how) = 0;
  [[nodiscard]] const float* outputs() const { return buffers_.outputs; }
  /// If they were asked for.
  [[nodiscard]] const float* neurons() const { return buffers_.neurons; }

  /// A forward() that backward() cannot follow. It gives Pass::differences for as many pairs as there is room
  /// for. With one lane, a pair is this call and the one before.
  virtual void forward_for_differences(std::span<float> differences) = 0;

  /// To be filled between forward() and backward().
  [[nodiscard]] float* output_weights() const { return buffers_.output_weights; }
  virtual void backward() = 0;
  [[nodiscard]] float* gradients() const { return buffers_.gradients; }

 protected:
  struct Buffers {
    float *inputs, *widths, *outputs, *output_weights, *gradients, *neurons;
  };

  Buffers& buffers() { return buffers_; }

 private:
  int lanes_;
  Buffers buffers_{};
};

}  // namespace harrow::simd
