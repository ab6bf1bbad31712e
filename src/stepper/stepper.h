#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "coverage/coverage.h"
#include "engine/engine.h"
#include "model/graph.h"
#include "stepper/lanes.h"
#include "stepper/pace.h"

namespace harrow {

/// What a chunk leaves for the scheduler.
struct Outcome {
  /// By lane: the best margin of its episode so far, and the alternative of its margin function that had it.
  std::vector<float> best_margins;
  std::vector<int> best_alternatives;
  /// Not 0 if an output was NaN or infinite at the lane's last point.
  std::vector<int> nonfinite;
  /// Not 0 if the lane has a momentum. It may be empty; see Pace::hidden_gain().
  std::vector<int> moving;
  /// [lane][output], of the chunk's first step. Empty unless the Pace `reports_starts`.
  std::vector<float> start_outputs;
  /// By lane: what its gradient says that the next step will add to its margin, and the position that this
  /// leads to. They may be empty; see Chunk::looks_ahead.
  std::vector<float> gains_ahead;
  std::vector<Floats> positions_ahead;
  /// Of each lane's last point, against the coverage before the chunk.
  CoverageObservation observation;
  /// A note for the user; mostly empty.
  std::string notice;
};

/// A position of a lane: that of its best margin, or the one that it evaluated last.
struct PointRequest {
  int lane;
  bool best;
};

/// What the tensor and kernel steppers count, on any device.
struct DeviceCounts {
  std::int64_t chunks = 0;
  /// Between host and device, either way.
  std::int64_t copies = 0;
  /// The chunks that ran as one replay of a CUDA graph.
  std::int64_t graph_replays = 0;
  /// Those that ran in the chunk kernel, and its launches.
  std::int64_t kernel_chunks = 0;
  std::int64_t kernel_launches = 0;

  void operator+=(const DeviceCounts& more) {
    chunks += more.chunks;
    copies += more.copies;
    graph_replays += more.graph_replays;
    kernel_chunks += more.kernel_chunks;
    kernel_launches += more.kernel_launches;
  }
};

/// Owns one batch of lanes. It makes their starts, and runs the wrapped model, that is input layer, network
/// and output layer, for a chunk of steps without the host. After it has thrown OutOfDeviceMemory, it is of
/// no further use.
class Stepper {
 public:
  explicit Stepper(const Pace& pace) : pace_(pace) {}
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  virtual ~Stepper() = default;

  [[nodiscard]] const Pace& pace() const { return pace_; }

  /// May return while the chunk still runs; `lanes` must then stay as they are until finish(). Every call
  /// takes the same `lanes` and `coverage`. In the first, each lane is fresh, and the views are settled.
  virtual void launch(const Lanes& lanes, const Chunk& chunk, const Coverage& coverage) = 0;
  /// Waits for the chunk.
  virtual Outcome& finish() = 0;
  /// After finish(). See convert_position() for what the positions mean.
  virtual std::vector<std::vector<float>> read(std::span<const PointRequest> requests) = 0;

  /// Adds what it has counted since the last call.
  virtual void report(DeviceCounts& /*counts*/) {}

 private:
  Pace pace_;
};

class OrtEngine;
class SimdEngine;

/// Keeps each tile of lanes in cache through whole chunks. `engine` must outlive the stepper, here and below.
std::unique_ptr<Stepper> make_fused_stepper(SimdEngine& engine, const Pace& pace);

/// Only evaluates the starts of the fresh lanes, but in the model's own `types`, and by the formula itself.
std::unique_ptr<Stepper> make_exact_stepper(OrtEngine& engine, std::span<const ElementType> types,
                                            const Pace& pace);

/// The kernel stepper if the `request` has a kernel, and else the one that suits `engine`. For `torch` that
/// is the tensor stepper, which on a GPU replays each chunk as one CUDA graph.
std::unique_ptr<Stepper> make_stepper(Engine& engine, std::span<const ElementType> types,
                                      const PaceRequest& request = {});

/// make_stepper(), or what a test puts in its place.
using StepperMaker = std::unique_ptr<Stepper> (*)(Engine&, std::span<const ElementType>, const PaceRequest&);

/// See support/torch_module.h.
struct StepperEntries {
  static constexpr const char* kSymbol = "harrow_stepper";

  std::unique_ptr<Stepper> (*make_tensor_stepper)(Engine& engine, const Pace& pace);
};

}  // namespace harrow
