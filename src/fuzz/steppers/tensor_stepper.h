#pragma once

#include <map>
#include <memory>

#include "engine/gpu.h"
#include "engine/torch/tensor_network.h"
#include "fuzz/steppers/stepper.h"
#include "fuzz/steppers/tensor_goals.h"
#include "fuzz/steppers/tensor_ties.h"

namespace harrow {

/// See make_tensor_stepper(). The lanes' state and the coverage map lie in tensors that are only ever changed
/// in place, as a recording requires.
class TensorStepper : public Stepper {
 public:
  TensorStepper(std::shared_ptr<TensorNetwork> network, const Dimensions& dimensions, int lanes);

  [[nodiscard]] bool asynchronous() const override { return device_.is_cuda(); }
  void launch(const Lanes& lanes, const Chunk& chunk, const CoverageMap& coverage) override;
  const Outcome& finish() override;
  void read_best(int lane, std::span<float> position) override;
  void read_last(int lane, std::span<float> position) override;

  /// The part of launch() that a GPU records: it reads nothing back, and its shapes never change.
  void run_chunk(const Chunk& chunk);

  /// Whether any chunk is being replayed as a CUDA graph.
  [[nodiscard]] bool replays() const;

 private:
  void upload(const Lanes& lanes, const CoverageMap& coverage);
  void run_step(const Chunk& chunk, int step);
  void add_momentum(const at::Tensor& gradient);

  std::shared_ptr<TensorNetwork> network_;
  at::Device device_;
  Dimensions dimensions_;
  TensorTies ties_;
  TensorGoals goals_;
  at::Tensor position_, momentum_, best_, lower_, upper_, stride_;  // [lane][input]
  Smoothing smoothing_;
  at::Tensor best_margins_, novel_;     // [lane]
  at::Tensor gaits_;                    // [lane][member of Gait]
  at::Tensor sizes_;                    // [lane][step]
  at::Tensor uncovered_, newly_fired_;  // [neuron]
  size_t covered_ = 0;                  // as of the last upload
  std::map<Chunk, std::unique_ptr<Recording>> recordings_;
  Outcome outcome_;
};

}  // namespace harrow
