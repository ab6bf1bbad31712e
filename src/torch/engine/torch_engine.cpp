#include "torch/engine/torch_engine.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "torch/cuda/cuda.h"
#include "torch/engine/torch_graph.h"

namespace harrow {
namespace {

/// Under mpirun LibTorch would choose one thread, whatever the rank was given.
void use_threads(int threads) {
  static std::once_flag once;
  // Idle OpenMP threads would spin for 200 ms, on the cores that the other engines need.
  std::call_once(once, [] { ::setenv("KMP_BLOCKTIME", "1", /*overwrite=*/0); });
  if (at::get_num_threads() != threads) at::set_num_threads(threads);
}

class TorchEngine : public Engine {
 public:
  TorchEngine(const Graph& graph, int threads, at::Device device)
      : Engine(dimensions_of(graph)),
        network_(std::make_shared<TorchGraph>(graph, device)),
        nodes_(static_cast<double>(graph.nodes.size())),
        threads_(threads) {
    constexpr double kCopies = 4;  // a value, its gradient, and what the operators keep in between
    for (const Node& node : graph.nodes) lane_bytes_ += kCopies * sizeof(float) * node.size();
  }

  [[nodiscard]] std::string_view name() const override { return "torch"; }

  [[nodiscard]] int natural_batch(int /*threads*/) const override {
    // Enough arithmetic to outweigh the cost of dispatching each operation.
    const double lanes = nodes_ * kDispatchWork / dimensions().flops;
    if (!network_->device().is_cuda()) return static_cast<int>(std::clamp(4 * lanes, 16.0, 1024.0));
    // Other models need room too, and a wrong guess is mended by halving.
    const double fitting =
        static_cast<double>(cuda::free_memory(network_->device().index())) / 4 / lane_bytes_;
    return static_cast<int>(std::clamp(std::min(std::max(400 * lanes, 256.0), fitting), 1.0, 16384.0));
  }

  [[nodiscard]] double work(int lanes) const override {
    return 3 * lanes * dimensions().flops + nodes_ * kDispatchWork;
  }

  void evaluate(const Pass& pass) override {
    use_threads(threads_);
    const Dimensions& size = dimensions();
    const auto upload = [&](std::span<const float> values, const Shape& shape) {
      return view_of(values, shape).to(network_->device());
    };
    const Smoothing smoothing{pass.softness.empty() ? at::zeros({pass.lanes}, network_->device())
                                                    : upload(pass.softness, {pass.lanes}),
                              pass.leaks.empty() ? at::Tensor() : upload(pass.leaks, {pass.lanes})};
    view_of(pass.outputs, {pass.lanes, size.outputs})
        .copy_(network_->forward(upload(pass.inputs, {pass.lanes, size.inputs}), smoothing,
                                 !pass.gradients.empty()));
    if (!pass.neurons.empty())
      view_of(pass.neurons, {pass.lanes, size.neurons}).copy_(network_->neurons(pass.reading));
    if (!pass.gradients.empty()) {
      view_of(pass.gradients, {pass.lanes, size.inputs})
          .copy_(network_->backward(upload(pass.output_weights, {pass.lanes, size.outputs})));
    }
    network_->release();
  }

  [[nodiscard]] const std::shared_ptr<TorchGraph>& network() const { return network_; }

 private:
  static constexpr double kDispatchWork = 2e6;

  std::shared_ptr<TorchGraph> network_;
  double nodes_;
  double lane_bytes_ = 0;
  int threads_;
};

/// Any engine, through host memory. It has no pass to keep, so neurons() and backward() repeat the forward
/// pass.
class HostNetwork : public TensorNetwork {
 public:
  explicit HostNetwork(Engine& engine) : engine_(engine) {}

  [[nodiscard]] at::Device device() const override { return at::kCPU; }

  at::Tensor forward(const at::Tensor& inputs, const Smoothing& smoothing, bool /*differentiable*/) override {
    inputs_ = inputs.contiguous();
    smoothing_ = smoothing;
    return evaluate({});
  }

  at::Tensor neurons(NeuronReading reading) override {
    at::Tensor values = buffer(engine_.dimensions().neurons);
    evaluate({.neurons = floats(values), .reading = reading});
    return values;
  }

  at::Tensor backward(const at::Tensor& output_weights) override {
    const at::Tensor weights = output_weights.contiguous();
    at::Tensor gradients = buffer(engine_.dimensions().inputs);
    evaluate({.gradients = floats(gradients), .output_weights = floats(weights)});
    return gradients;
  }

  void release() override { inputs_ = at::Tensor(); }

 private:
  static std::span<float> floats(const at::Tensor& tensor) {
    return {tensor.data_ptr<float>(), static_cast<size_t>(tensor.numel())};
  }

  [[nodiscard]] at::Tensor buffer(int width) const { return at::empty({inputs_.size(0), width}); }

  at::Tensor evaluate(Pass pass) {
    at::Tensor outputs = buffer(engine_.dimensions().outputs);
    pass.lanes = static_cast<int>(inputs_.size(0));
    pass.inputs = floats(inputs_);
    pass.softness = floats(smoothing_.softness);
    if (smoothing_.leaks.defined()) pass.leaks = floats(smoothing_.leaks);
    pass.outputs = floats(outputs);
    engine_.evaluate(pass);
    return outputs;
  }

  Engine& engine_;
  at::Tensor inputs_;
  Smoothing smoothing_;
};

}  // namespace

std::unique_ptr<Engine> make_torch_engine(const Graph& graph, int threads, int gpu) {
  return std::make_unique<TorchEngine>(
      graph, threads,
      gpu < 0 ? at::Device(at::kCPU) : at::Device(at::kCUDA, static_cast<at::DeviceIndex>(gpu)));
}

std::shared_ptr<TensorNetwork> as_tensor_network(Engine& engine, int threads) {
  use_threads(threads);
  if (const auto* own = dynamic_cast<TorchEngine*>(&engine)) return own->network();
  return std::make_shared<HostNetwork>(engine);
}

}  // namespace harrow
