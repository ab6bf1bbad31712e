#pragma once

#include <map>
#include <memory>
#include <optional>

#include "stepper/stepper.h"
#include "torch/cuda/cuda.h"
#include "torch/engine/torch_graph.h"
#include "torch/stepper/tensor_annealing.h"
#include "torch/stepper/tensor_balls.h"
#include "torch/stepper/tensor_constraints.h"
#include "torch/stepper/tensor_coverage.h"
#include "torch/stepper/tensor_margins.h"
#include "torch/stepper/tensor_starts.h"

namespace harrow {

/// The stepper of the `torch` engine. A chunk takes one copy each way, and so does a read(). The lanes' state
/// lies in tensors that are only ever changed in place, as a CUDA graph requires.
class TensorStepper : public Stepper {
 public:
  TensorStepper(const Engine& engine, const Pace& pace);

  void launch(const Lanes& lanes, const Chunk& chunk, const Coverage& coverage) override;
  Outcome& finish() override;
  std::vector<std::vector<float>> read(std::span<const PointRequest> requests) override;
  void report(DeviceCounts& counts) override;

  /// The part of launch() that a GPU captures: it reads nothing back, and its shapes never change.
  void run_chunk(const Chunk& chunk);
  /// How often a change of shapes has made all CUDA graphs void.
  [[nodiscard]] int reshapings() const { return reshapings_; }

 private:
  /// What each lane has in one step, as [lane][1].
  struct StepPlan {
    at::Tensor size;
    Tensors widths;  // by Kink
    /// Undefined where all lanes have view 0.
    at::Tensor view;
    bool is_first, is_last;
  };

  void on_device(const std::function<void()>& work);
  void allocate(const Lanes& lanes, const Coverage& coverage);
  void upload(const Lanes& lanes);
  void begin_episodes(const at::Tensor& words);
  std::vector<StepPlan> plan_steps(const Chunk& chunk);
  at::Tensor evaluate(const Chunk& chunk, const StepPlan& plan, const at::Tensor& points,
                      const at::Tensor& distances);
  void latch_best(const at::Tensor& scores, const at::Tensor& alternatives);
  [[nodiscard]] bool has_ended(const Chunk& chunk) const;
  void look_ahead(const at::Tensor& gradient, const at::Tensor& size);
  void push(const at::Tensor& gradient) const;

  std::unique_ptr<cuda::Stream> stream_;  // null on the CPU; it goes last, after all that it has allocated
  const TorchGraph& network_;
  std::int64_t inputs_, outputs_;
  Transfers transfers_;
  TensorStarts starts_;
  TensorConstraints constraints_;
  TensorMargins margin_functions_;
  TensorAnnealing annealing_;
  std::optional<TensorCoverage> coverage_;
  std::optional<TensorBalls> balls_;

  LaneColumns lanes_;
  at::Tensor steps_done_, best_margins_, best_alternatives_, nonfinite_;  // [lane][1]
  at::Tensor position_, best_, momentum_, lower_, upper_, stride_;        // [lane][input]
  at::Tensor readable_;                                                   // `position_`, and then `best_`
  at::Tensor start_outputs_;  // [lane][output], or empty; see Pace::reports_starts
  at::Tensor views_;          // [view][input], if the lanes have any

  std::map<Chunk, std::unique_ptr<cuda::Graph>> graphs_;
  int reshapings_ = 0;
  DeviceCounts counts_;
  Outcome outcome_;
};

}  // namespace harrow
