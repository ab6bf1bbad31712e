#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "engine/simd/channels/view.h"
#include "model/neuron_reading.h"

/// `simd`'s layout for wide layers. One candidate goes through the network at a time, and a vector holds
/// neighbouring channels. Both passes are lists of steps over buffers of floats.
namespace harrow::simd::channels {

constexpr int kNoKink = -1;

/// The bits of a float16.
using Half = std::uint16_t;

/// Eight bits would drown a small change to a value, but hold the change itself well. So a layer keeps what
/// it read and wrote at one point, the *anchor*, and afterwards computes W x as W x0 + W (x - x0).
enum class Precision : std::uint8_t {
  kExact,
  /// The values are exact, and become the anchor. Gradients are rounded.
  kAnchoring,
  /// Changes from the anchor are rounded, and so are gradients.
  kCoarse,
};

/// What one pass works on.
struct Frame {
  [[nodiscard]] float* at(const View& view) const { return buffers[view.buffer] + view.offset; }
  [[nodiscard]] Half* halves_at(const View& view) const {
    return reinterpret_cast<Half*>(buffers[view.buffer]) + view.offset;
  }
  [[nodiscard]] float width(int kink) const { return kink == kNoKink ? 0 : widths[kink]; }

  std::vector<float*> buffers;
  /// By Kink.
  const float* widths = nullptr;
  Precision precision = Precision::kExact;
  Half* anchor = nullptr;
  /// A backward pass may follow.
  bool gradients = true;
  NeuronReading reading = NeuronReading::kPeak;
};

/// Elements of a step's first target, counted as they lie in memory.
struct Range {
  std::int64_t begin;
  std::int64_t end;
};

class Step {
 public:
  /// Is told of each Range that has become complete, while that is still in cache.
  using Progress = std::function<void(Range)>;

  Step(std::vector<View> read, std::vector<View> written, bool adds = false)
      : sources(std::move(read)), targets(std::move(written)), accumulates(adds) {}
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step() = default;

  virtual void run(const Frame& frame, const Progress& progress) const = 0;

  /// Unless this is 0, run() reports its whole target in order, in multiples of so many elements.
  [[nodiscard]] virtual std::int64_t grain() const { return 0; }

  /// The processor's cycles that it should take, in a coarse pass.
  [[nodiscard]] virtual double cycles() const;

  std::vector<View> sources;
  std::vector<View> targets;
  /// It adds to what its target holds.
  bool accumulates;
};

/// A step that can make any Range of whole grains from the same Range of its sources, and in their place.
class LocalStep : public Step {
 public:
  using Step::Step;

  void run(const Frame& frame, const Progress& progress) const override;
  virtual void run_on(const Frame& frame, Range range) const = 0;
};

}  // namespace harrow::simd::channels
