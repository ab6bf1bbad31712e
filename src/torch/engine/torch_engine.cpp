#include "torch/engine/torch_engine.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "engine/gpu_cost.h"
#include "support/machine.h"
#include "torch/cuda/cuda.h"
#include "torch/out_of_memory.h"

namespace harrow {
namespace {

/// Under mpirun LibTorch would choose one thread, whatever the rank was given.
void use_threads(int threads) {
  static std::once_flag once;
  std::call_once(once, [] {
    // Idle OpenMP threads would spin for 200 ms, on the cores that the other engines need.
    ::setenv("KMP_BLOCKTIME", "1", /*overwrite=*/0);
    keep_freed_memory();
  });
  if (at::get_num_threads() != threads) at::set_num_threads(threads);
}

void run_on(at::Device device, const std::function<void()>& work) {
  reporting_out_of_memory([&] { device.is_cuda() ? cuda::watched(work) : work(); });
}

class TorchEngine : public Engine {
 public:
  TorchEngine(const Graph& graph, int threads, at::Device device)
      : Engine(dimensions_of(graph)), network_(graph, device), threads_(threads) {}

  [[nodiscard]] std::string_view name() const override { return "torch"; }
  [[nodiscard]] bool on_gpu() const override { return network_.device().is_cuda(); }

  [[nodiscard]] bool has_tensor_cores() const override {
    constexpr int kFirstWithBfloat16 = 80;
    return !on_gpu() || cuda::list().at(network_.device().index()).capability >= kFirstWithBfloat16;
  }

  [[nodiscard]] int natural_batch(int threads) const override {
    constexpr int kThreadsPerLargeLane = 4;
    constexpr double kManyWeights = 1 << 25;  // fetching them then takes a tenth of one lane's pass
    if (on_gpu()) return gpu_batch(dimensions());
    if (dimensions().is_large())
      return std::max(threads / kThreadsPerLargeLane, dimensions().weights > kManyWeights ? 2 : 1);
    // Enough arithmetic to outweigh the cost of dispatching each operation.
    return static_cast<int>(std::clamp(4 * dispatch_work() / dimensions().flops, 16.0, 1024.0));
  }

  [[nodiscard]] double work(int lanes) const override {
    if (on_gpu()) return kCoreFlopsPerSecond * gpu_seconds(dimensions(), lanes);
    // Only on large tensors do LibTorch's kernels keep up with simd's.
    return (dimensions().is_large() ? 1 : 3) * lanes * dimensions().flops + dispatch_work();
  }

  [[nodiscard]] double lane_bytes() const override { return sizeof(float) * network_.peak_values(); }

  void evaluate(const Pass& pass) override {
    run_on(network_.device(), [&] { run(pass); });
  }

  [[nodiscard]] const TorchGraph& network() const {
    use_threads(threads_);
    return network_;
  }

 private:
  [[nodiscard]] double dispatch_work() const { return 2e6 * dimensions().nodes; }

  void run(const Pass& pass) const {
    const Dimensions& size = dimensions();
    const auto upload = [&](std::span<const float> values, std::int64_t width) {
      return view_of(values, {pass.lanes, width}).to(network_.device());
    };
    const std::int64_t kinks = std::ssize(size.kinks);
    const at::Tensor widths =
        pass.widths.empty() ? at::zeros({pass.lanes, kinks}, network_.device()) : upload(pass.widths, kinks);
    const Tensors by_kink = widths.to(TorchGraph::type_for(pass.coarse)).unsqueeze(2).unbind(1);
    TorchGraph::Trace trace(network(), upload(pass.inputs, size.inputs),
                            {.widths = by_kink,
                             .sharp_bends = pass.widths.empty(),
                             .coarse = pass.coarse,
                             .gradients = !pass.gradients.empty(),
                             .neurons = pass.neurons.empty() ? std::nullopt : std::optional(pass.reading),
                             .differences = !pass.differences.empty()});
    view_of(pass.outputs, {pass.lanes, size.outputs}).copy_(trace.outputs());
    if (!pass.neurons.empty()) view_of(pass.neurons, {pass.lanes, size.neurons}).copy_(trace.neurons());
    if (!pass.differences.empty())
      view_of(pass.differences, {pass.lanes / 2, kinks}).copy_(trace.differences());
    if (!pass.gradients.empty())
      view_of(pass.gradients, {pass.lanes, size.inputs})
          .copy_(trace.backward(upload(pass.output_weights, size.outputs)));
  }

  TorchGraph network_;
  int threads_;
};

}  // namespace

std::unique_ptr<Engine> make_torch_engine(const Graph& graph, int threads, int gpu) {
  const at::Device device =
      gpu < 0 ? at::Device(at::kCPU) : at::Device(at::kCUDA, static_cast<at::DeviceIndex>(gpu));
  use_threads(threads);
  std::unique_ptr<Engine> engine;
  run_on(device, [&] { engine = std::make_unique<TorchEngine>(graph, threads, device); });
  return engine;
}

const TorchGraph& network_of(const Engine& engine) {
  return dynamic_cast<const TorchEngine&>(engine).network();
}

}  // namespace harrow
