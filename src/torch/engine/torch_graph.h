#pragma once

#include <map>
#include <optional>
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

  /// The most elements that a lane has at once: those that the backward pass reads, and those under way.
  [[nodiscard]] double peak_values() const;

  static at::ScalarType type_for(bool coarse) { return coarse ? at::kBFloat16 : at::kFloat; }

  /// What a forward pass is for.
  struct Request {
    /// For each Kink, as [lane][1] and of the pass's type.
    std::span<const at::Tensor> widths;
    /// No lane smooths a bend.
    bool sharp_bends = false;
    bool coarse = false;
    bool gradients = false;
    std::optional<NeuronReading> neurons;
    bool differences = false;
  };

  /// One forward pass. It lets go of each value once nothing will read it. Its outputs and neurons are in
  /// float32.
  class Trace {
   public:
    Trace(const TorchGraph& network, const at::Tensor& inputs, const Request& request);

    [[nodiscard]] const at::Tensor& outputs() const { return outputs_; }
    [[nodiscard]] at::Tensor neurons() const;
    /// See Pass::differences.
    [[nodiscard]] at::Tensor differences() const;
    /// The gradient of `outputs . output_weights` with respect to the inputs. It may view other tensors. It
    /// can be asked for once.
    [[nodiscard]] at::Tensor backward(const at::Tensor& output_weights);

   private:
    /// `values` has those of the nodes before `id` that are still to be read.
    at::Tensor run(int id, Tensors& values, const Request& request, std::span<const at::Tensor> constants);
    /// Adds what node `id` passes back to the gradients of its operands.
    void pass_back(int id, Tensors& gradients);
    void add_slice(at::Tensor& whole, int slice, const at::Tensor& part);

    const TorchGraph& network_;
    std::int64_t lanes_;
    at::ScalarType type_;
    at::Tensor outputs_;
    Tensors neurons_, differences_;
    /// By node, without their values.
    std::vector<NodeResult> passes_back_;
    /// By node: what a reader's kernel is still to add to its value, or its own kernel to its gradient.
    Tensors addends_;
    struct Sliced {
      Shape shape, strides;
      /// Where it is split: the gradients of its parts so far, by their starts.
      std::map<std::int64_t, at::Tensor> parts;
    };
    std::map<int, Sliced> sliced_;
  };

 private:
  /// What is known of a node before any pass.
  struct Plan {
    /// The last node that reads it.
    int last_reader = 0;
    /// By operand: whether a gradient goes back to it.
    std::vector<bool> passes_back;
    /// If all that pass a gradient back to it are slices, which take each of its elements once: how many.
    size_t parts = 0;
    /// Its place among the kinks, and among the layers of neurons; or -1.
    int kink = -1;
    int layer = -1;
    /// It is a sum that its first reader makes on its way.
    bool is_left_to_reader = false;
    /// Of a ReLU: for each channel, the biases of the convolutions before it, which then have none.
    std::vector<float> bias;
  };

  void plan_gradients();
  void plan_sums();
  /// By node. They are made when first needed, which is never in a CUDA graph's capture.
  [[nodiscard]] const std::vector<Tensors>& constants(at::ScalarType type) const;

  Graph graph_;
  at::Device device_;
  std::vector<NeuronLayer> layers_;
  std::vector<Kink> kinks_;
  std::vector<Plan> plans_;
  mutable std::map<at::ScalarType, std::vector<Tensors>> constants_;
};

}  // namespace harrow
