#pragma once

#include <vector>

#include "model/neuron_reading.h"
#include "model/neurons.h"
#include "torch/engine/torch_operations.h"

namespace harrow {

/// A Graph on a device. The first axis of each tensor is the lane, and the second the element.
class TorchGraph {
 public:
  TorchGraph(Graph graph, at::Device device);
  TorchGraph(const TorchGraph&) = delete;
  TorchGraph& operator=(const TorchGraph&) = delete;
  ~TorchGraph() = default;

  [[nodiscard]] at::Device device() const { return device_; }

  /// One forward pass, with all of its values.
  class Trace {
   public:
    /// `smoothings` has one for each Kink.
    Trace(const TorchGraph& network, const at::Tensor& inputs, std::span<const Smoothing> smoothings);

    [[nodiscard]] at::Tensor outputs() const;
    [[nodiscard]] at::Tensor neurons(NeuronReading reading) const;
    /// See Pass::differences.
    [[nodiscard]] at::Tensor differences() const;
    /// The gradient of `outputs . output_weights` with respect to the inputs. It may view other tensors.
    [[nodiscard]] at::Tensor backward(const at::Tensor& output_weights) const;

   private:
    const TorchGraph& network_;
    std::int64_t lanes_;
    std::vector<NodeResult> results_;
  };

 private:
  Graph graph_;
  at::Device device_;
  std::vector<NeuronLayer> layers_;
  std::vector<Kink> kinks_;
  std::vector<TorchNode> nodes_;
};

}  // namespace harrow
