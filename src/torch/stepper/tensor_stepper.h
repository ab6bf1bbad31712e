#pragma once

#include <map>
#include <memory>
#include <optional>

#include "stepper/stepper.h"
#include "torch/cuda/cuda.h"
#include "torch/engine/tensor_network.h"
#include "torch/stepper/tensor_constraints.h"
#include "torch/stepper/tensor_coverage.h"
#include "torch/stepper/tensor_margins.h"

namespace harrow {

/// See make_tensor_stepper(). The lanes' state and the coverage map lie in tensors that are only ever changed
/// in place, as a CUDA graph requires.
class TensorStepper : public Stepper {
 public:
  TensorStepper(Engine& engine, int threads);

  [[nodiscard]] bool asynchronous() const override { return device_.is_cuda(); }
  void launch(const Lanes& lanes, const Chunk& chunk, const Coverage& coverage) override;
  Outcome& finish() override;
  void read_best(int lane, std::span<float> position) override;
  void read_last(int lane, std::span<float> position) override;

  /// The part of launch() that a GPU captures: it reads nothing back, and its shapes never change.
  void run_chunk(const Chunk& chunk);

 private:
  void resize(int lanes);
  void upload(const Lanes& lanes, const Coverage& coverage);
  void run_step(const Chunk& chunk, int step);
  void add_momentum(const at::Tensor& gradient);

  std::shared_ptr<TensorNetwork> network_;
  at::Device device_;
  Dimensions dimensions_;
  TensorConstraints constraints_;
  std::optional<TensorMargins> margin_functions_;
  at::Tensor position_, momentum_, best_, lower_, upper_, stride_;  // [lane][input]
  Smoothing smoothing_;
  at::Tensor best_margins_;          // [lane]
  at::Tensor step_rules_;            // [lane][member of StepRule]
  at::Tensor sizes_, view_numbers_;  // [lane][step]
  at::Tensor views_;                 // [view][input], if the lanes have any
  std::optional<TensorCoverage> coverage_;
  std::map<Chunk, std::unique_ptr<cuda::Graph>> graphs_;
  Outcome outcome_;
};

}  // namespace harrow
