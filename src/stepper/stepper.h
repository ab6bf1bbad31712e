#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "coverage/coverage.h"
#include "engine/engine.h"
#include "harrow/error.h"
#include "stepper/lanes.h"

namespace harrow {

/// What a chunk leaves for the scheduler.
struct Outcome {
  /// By lane: the best margin of its episode so far.
  std::vector<float> best_margins;
  /// Of each lane's last point, against the coverage before the chunk.
  CoverageObservation observation;
  /// The chunk ran as one replay of a CUDA graph.
  bool replayed = false;
  /// For the user; mostly empty.
  std::string notice;
};

/// A batch did not fit in the device's memory. A smaller one may.
class BatchTooLarge : public MachineError {
 public:
  using MachineError::MachineError;
};

/// Runs the wrapped model, that is input layer, network and output layer, for a chunk of steps without the
/// host. The lanes' state stays inside it from one chunk to the next.
class Stepper {
 public:
  Stepper() = default;
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  virtual ~Stepper() = default;

  /// Whether launch() returns while the chunk still runs.
  [[nodiscard]] virtual bool asynchronous() const = 0;

  /// The first call, and one with another number of lanes, starts anew: each lane must then be fresh. Until
  /// then, `coverage` and the lanes' views must be the same ones in every call. After BatchTooLarge, the
  /// lanes' state is gone.
  virtual void launch(const Lanes& lanes, const Chunk& chunk, const Coverage& coverage) = 0;
  virtual Outcome& finish() = 0;

  /// After finish(): the position of a lane's best margin, and the one that it evaluated last.
  virtual void read_best(int lane, std::span<float> position) = 0;
  virtual void read_last(int lane, std::span<float> position) = 0;
};

class OrtEngine;
class SimdEngine;

/// Keeps each tile of lanes in cache through whole chunks. `engine` must outlive the stepper, here and below.
std::unique_ptr<Stepper> make_fused_stepper(SimdEngine& engine);

/// Tensor operations, for any engine and device. On a GPU it replays each chunk as one CUDA graph.
std::unique_ptr<Stepper> make_tensor_stepper(Engine& engine, int threads);

/// Only evaluates the starts of the fresh lanes, but in the model's own `types`, and by the formula itself.
std::unique_ptr<Stepper> make_exact_stepper(const OrtEngine& engine, std::span<const ElementType> types);

/// The one of these that suits `engine`.
std::unique_ptr<Stepper> make_stepper(Engine& engine, std::span<const ElementType> types, int threads);

/// See support/torch_module.h.
struct StepperEntries {
  static constexpr const char* kSymbol = "harrow_stepper";

  std::unique_ptr<Stepper> (*make_tensor_stepper)(Engine& engine, int threads);
};

}  // namespace harrow
