#include "stepper/kernel/network.h"

#include <algorithm>
#include <span>
#include <utility>

#include "model/affine.h"
#include "model/rewrite.h"
#include "stepper/kernel/layers.h"

namespace harrow::kernel {
namespace {

int padded(int count) {
  return kQuad * quads_in(count);
}

/// Takes a graph's nodes in order. Each method returns whether the kernel covers that one.
class Chain {
 public:
  explicit Chain(int inputs) : width_(inputs) {
    network_.layout.inputs = inputs;
    network_.layout.weights = sizeof(Layout) / sizeof(float);
  }

  bool add(const Node& node) {
    if (const auto* dense = node.as<op::Dense>()) return add(*dense, node.size());
    if (const auto* unary = node.as<op::Unary>()) return add(*unary);
    if (const auto* affine = node.as<op::Affine>(); affine != nullptr && !scaling_) {
      scaling_ = spread(*affine, node.shape);
      return network_.layout.layer_count == 0;
    }
    return node.as<op::Reshape>() != nullptr;
  }

  Network finish() && {
    network_.layout.outputs = width_;
    return std::move(network_);
  }

 private:
  bool add(const op::Dense& dense, int width) {
    Layout& layout = network_.layout;
    if (layout.layer_count == kMostLayers || std::ssize(*dense.bias) != width) return false;
    std::vector<float>& floats = network_.weights;
    const size_t first = floats.size();
    const size_t row = padded(width);
    const size_t bias = first + padded(width_) * row;
    floats.resize(bias + row);
    std::ranges::copy(*dense.bias, &floats[bias]);
    const bool scales = layout.layer_count == 0 && scaling_;
    for (size_t at = 0; at < dense.weights->size(); ++at) {
      const float weight = (*dense.weights)[at];
      floats[first + at / width * row + at % width] =
          scales ? weight * (*scaling_->scale)[at / width] : weight;
      if (scales) floats[bias + at % width] += weight * (*scaling_->shift)[at / width];
    }
    layout.layers[layout.layer_count++] = {.depth = width_,
                                           .width = width,
                                           .weights = layout.weights + static_cast<int>(first),
                                           .bias = layout.weights + static_cast<int>(bias),
                                           .kink = -1,
                                           .slopes = -1,
                                           .first_neuron = layout.neurons};
    layout.neurons += width;
    width_ = width;
    return true;
  }

  bool add(const op::Unary& unary) {
    Layout& layout = network_.layout;
    const bool rectifies = unary.kind == op::Unary::Kind::kRelu || unary.kind == op::Unary::Kind::kLeakyRelu;
    if (!rectifies || layout.layer_count == 0 || layout.layers[layout.layer_count - 1].kink >= 0)
      return false;
    layout.layers[layout.layer_count - 1].kink = layout.kinks++;
    layout.layers[layout.layer_count - 1].leak = unary.first;
    return true;
  }

  Network network_;
  int width_;
  std::optional<op::Affine> scaling_;
};

/// Gives the values of so many `lanes` their places, after the weights.
void make_room(Network& network, int lanes) {
  Layout& layout = network.layout;
  const std::span layers(layout.layers, layout.layer_count);
  layout.lanes = lanes;
  layout.record_floats = Record::floats_for(layout.inputs, layout.kinks);
  layout.end = layout.weights + static_cast<int>(network.weights.size());
  const auto take = [&](int rows) { return std::exchange(layout.end, layout.end + rows * lanes); };
  layout.points = take(layout.inputs);
  layout.direct = take(layout.inputs);
  const int widest = std::max(layout.inputs, std::ranges::max(layers, {}, &Layer::width).width);
  for (int& buffer : layout.buffers) buffer = take(padded(widest));
  layout.ramps = take(2 * layout.kinks);
  for (Layer& layer : layers) layer.slopes = layer.kink < 0 ? -1 : take(padded(layer.width));
  layout.records = take(layout.record_floats);
}

}  // namespace

std::optional<Network> Network::of(const Graph& graph, size_t shared_bytes) {
  if (graph.multiply_adds() * sizeof(float) > static_cast<double>(shared_bytes)) return std::nullopt;
  Chain chain(graph.inputs());
  for (int id = 1; id < std::ssize(graph.nodes); ++id) {
    if (graph.nodes[id].operands != std::vector{id - 1} || !chain.add(graph.nodes[id])) return std::nullopt;
  }
  Network network = std::move(chain).finish();
  if (network.layout.layer_count == 0) return std::nullopt;
  for (const int lanes : {64, 32, 16}) {
    make_room(network, lanes);
    if (network.layout.end * sizeof(float) <= shared_bytes) return network;
  }
  return std::nullopt;
}

bool fits(const Graph& graph) {
  const std::optional<Graph> logits = without_final_softmax(graph);
  return Network::of(logits ? *logits : graph, kMostSharedBytes).has_value();
}

}  // namespace harrow::kernel
