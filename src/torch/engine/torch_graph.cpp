#include "torch/engine/torch_graph.h"

namespace harrow {

TorchGraph::TorchGraph(Graph graph, at::Device device)
    : graph_(std::move(graph)), device_(device), layers_(neuron_layers(graph_)), kinks_(kinks_of(graph_)) {
  for (int id = 0; id < std::ssize(graph_.nodes); ++id) nodes_.emplace_back(graph_, id, device);
}

TorchGraph::Trace::Trace(const TorchGraph& network, const at::Tensor& inputs,
                         std::span<const Smoothing> smoothings)
    : network_(network), lanes_(inputs.size(0)), results_{{inputs}} {
  size_t kink = 0;
  for (int id = 1; id < std::ssize(network.nodes_); ++id) {
    Tensors operands;
    for (const int operand : network.graph_.nodes[id].operands) operands.push_back(results_[operand].value);
    const bool is_kink = kink < network.kinks_.size() && network.kinks_[kink].node == id;
    results_.push_back(network.nodes_[id].run(operands, lanes_, is_kink ? smoothings[kink++] : Smoothing{}));
  }
}

at::Tensor TorchGraph::Trace::outputs() const {
  return shaped(results_.back().value, {lanes_, network_.graph_.outputs()});
}

at::Tensor TorchGraph::Trace::neurons(NeuronReading reading) const {
  Tensors parts = {results_[0].value.new_empty({lanes_, 0})};
  for (const NeuronLayer& layer : network_.layers_) {
    const at::Tensor& value = results_[layer.node].value;
    if (layer.outer * layer.inner == 1 && reading != NeuronReading::kScaled) {
      parts.push_back(shaped(value, {lanes_, layer.neurons}));
      continue;
    }
    const at::Tensor maps = value.reshape({lanes_, layer.outer, layer.neurons, layer.inner});
    at::Tensor values = reading == NeuronReading::kPeak ? maps.abs().amax({1, 3}) : maps.mean({1, 3});
    if (reading == NeuronReading::kScaled) {
      const at::Tensor least = maps.amin({1, 2, 3}).unsqueeze(1);
      const at::Tensor spread = maps.amax({1, 2, 3}).unsqueeze(1) - least;
      values = ((values - least) / spread).masked_fill_(spread == 0, 0);
    }
    parts.push_back(values);
  }
  return at::cat(parts, 1);
}

at::Tensor TorchGraph::Trace::differences() const {
  Tensors means;
  for (const Kink& kink : network_.kinks_) {
    Tensors operands;
    for (const int id : network_.graph_.nodes[kink.node].operands)
      operands.push_back(results_[id].value.reshape({lanes_ / 2, 2, -1}));
    means.push_back(at::cat(operands, 2).diff(1, 1).abs_().mean(2));
  }
  return at::cat(means, 1);
}

at::Tensor TorchGraph::Trace::backward(const at::Tensor& output_weights) const {
  Tensors gradients(results_.size());
  const auto add = [&](size_t id, const at::Tensor& part) {
    const at::Tensor like_value = shaped(part, results_[id].value.sizes());
    gradients[id] = gradients[id].defined() ? gradients[id] + like_value : like_value;
  };
  add(results_.size() - 1, output_weights);
  for (size_t id = results_.size() - 1; id > 0; --id) {
    const at::Tensor gradient = std::move(gradients[id]);
    if (!gradient.defined() || !results_[id].pass_back) continue;
    const Tensors parts = results_[id].pass_back(gradient);
    for (size_t i = 0; i < parts.size(); ++i) add(network_.graph_.nodes[id].operands[i], parts[i]);
  }
  return gradients[0].defined() ? gradients[0] : at::zeros_like(results_[0].value);
}

}  // namespace harrow
