#pragma once

#include <vector>

#include "model/graph.h"
#include "model/neurons.h"
#include "torch/engine/tensor_network.h"

namespace harrow {

/// Runs a Graph in LibTorch. A value of shape S is held as [lanes, S...], and autograd gives the gradient.
class TorchGraph : public TensorNetwork {
 public:
  TorchGraph(Graph graph, at::Device device);

  [[nodiscard]] at::Device device() const override { return device_; }
  at::Tensor forward(const at::Tensor& inputs, const Smoothing& smoothing, bool differentiable) override;
  at::Tensor neurons(NeuronReading reading) override;
  at::Tensor backward(const at::Tensor& output_weights) override;
  void release() override { values_.clear(); }

 private:
  [[nodiscard]] std::vector<at::Tensor> upload_constants(const Node& node) const;
  [[nodiscard]] at::Tensor run(const Node& node, const std::vector<at::Tensor>& constants,
                               const Smoothing& smoothing) const;

  Graph graph_;
  at::Device device_;
  std::vector<NeuronLayer> layers_;
  std::vector<std::vector<at::Tensor>> constants_;  // by node
  std::vector<at::Tensor> values_;                  // by node, of the last forward pass
};

}  // namespace harrow
