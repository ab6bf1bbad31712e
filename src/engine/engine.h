#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "harrow/error.h"
#include "model/kinks.h"
#include "model/neuron_reading.h"

namespace harrow {

/// One pass over a batch. Every buffer holds its lanes one after the other.
struct Pass {
  int lanes = 0;
  std::span<const float> inputs;
  std::span<float> outputs;

  /// Optional: receives the gradient of `outputs . output_weights` with respect to the inputs.
  std::span<float> gradients;
  std::span<const float> output_weights;
  /// Optional: each lane's width for each Kink. Without them, the gradients are the true ones.
  std::span<const float> widths;

  /// Optional: receives the neurons' values (see model/neurons.h).
  std::span<float> neurons;
  NeuronReading reading = NeuronReading::kPeak;
  /// Optional: receives, for each pair of neighbouring lanes and each Kink, the mean absolute difference
  /// between the elements that the kink reads.
  std::span<float> differences;
  /// See Chunk::coarse.
  bool coarse = false;
  /// Optional: where each lane's episode would have begun, for an engine that keeps an anchor.
  std::span<const float> anchors;
};

struct Dimensions {
  int inputs = 0;
  int outputs = 0;
  int neurons = 0;
  /// Estimated arithmetic operations of one evaluation.
  double flops = 0;
  /// The nodes that compute, and the elements of their values.
  double nodes = 0;
  double values = 0;
  bool convolves = false;
  /// Of its dense and convolution layers.
  double weights = 0;
  std::vector<Kink> kinks;

  /// A pass then takes far longer than all that the host does for it, and a tile of lanes fits no cache.
  [[nodiscard]] bool is_large() const { return values >= kLargeValues; }
  static constexpr double kLargeValues = 1 << 21;
};

/// Something did not fit in the device's memory. With less beside it, or a smaller batch, it may.
class OutOfDeviceMemory : public MachineError {
 public:
  using MachineError::MachineError;
};

/// Runs one network on batches of lanes. Lanes never affect each other.
class Engine {
 public:
  explicit Engine(Dimensions dimensions) : dimensions_(std::move(dimensions)) {}
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  [[nodiscard]] const Dimensions& dimensions() const { return dimensions_; }

  [[nodiscard]] virtual std::string_view name() const = 0;

  /// An engine without gradients reports them as zero.
  [[nodiscard]] virtual bool has_gradients() const { return true; }

  [[nodiscard]] virtual bool on_gpu() const { return false; }

  /// Whether a coarse pass is in bfloat16, on a GPU or at its pace. A GPU may have no tensor cores for that.
  [[nodiscard]] virtual bool has_tensor_cores() const { return true; }

  /// So many neighbouring lanes run faster if their points are alike.
  [[nodiscard]] virtual int tile_lanes() const { return 1; }

  /// Several threads can work on one lane.
  [[nodiscard]] virtual bool splits_lanes() const { return true; }

  /// The smallest batch that keeps `threads` busy.
  [[nodiscard]] virtual int natural_batch(int threads) const = 0;

  /// The work of one pass over `lanes`, in operations of the `simd` engine that would take about as long. The
  /// search shares time by this estimate, and so needs no clock.
  [[nodiscard]] virtual double work(int lanes) const = 0;

  /// The most memory that the network's values and gradients take for each lane of a pass.
  [[nodiscard]] virtual double lane_bytes() const { return 0; }

  /// What each lane keeps from the first of its coarse steps for the others.
  [[nodiscard]] virtual double anchor_bytes() const { return 0; }

  virtual void evaluate(const Pass& pass) = 0;

 private:
  Dimensions dimensions_;
};

Dimensions dimensions_of(const Graph& graph);

/// See support/torch_module.h.
struct EngineEntries {
  static constexpr const char* kSymbol = "harrow_engine";

  /// Runs every operation of a Graph, on CUDA device `gpu`, or on `threads` CPU threads if that is -1.
  std::unique_ptr<Engine> (*make_torch_engine)(const Graph& graph, int threads, int gpu);
};

}  // namespace harrow
