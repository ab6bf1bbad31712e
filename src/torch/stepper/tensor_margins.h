#pragma once

#include <vector>

#include "engine/engine.h"
#include "torch/stepper/device_table.h"
#include "torch/stepper/lane_columns.h"

namespace harrow {

/// All lanes' margin functions in tensors, padded to the widest, and what MarginFunction computes, in tensor
/// operations. Inputs, products and alternatives cost operations only once some function has them.
class TensorMargins {
 public:
  explicit TensorMargins(const Dimensions& dimensions)
      : outputs_(dimensions.outputs), inputs_(dimensions.inputs) {}

  /// Stages the functions that are new. Returns true if that took other tensors: a CUDA graph of the old ones
  /// is then void, and every lane must be assigned again.
  bool stage(const Lanes& lanes, Transfers& transfers);
  /// After the upload: gives `some` lanes, which lie at `places`, their functions.
  void assign(const LaneColumns& some, const at::Tensor& places) const;

  /// Then each step waits for the host, and no CUDA graph can hold a chunk.
  [[nodiscard]] bool has_tasks() const { return !tasks_.empty(); }

  struct Reading {
    /// [lane][1]. It may be NaN, which stands for unreachable.
    at::Tensor margins;
    /// The alternative that has that margin. Undefined while no lane has several.
    at::Tensor alternatives;
    /// The weight of each output and input in the sum that the lane climbs. The second may be undefined.
    at::Tensor output_weights, input_weights;
  };
  [[nodiscard]] Reading read(const at::Tensor& points, const at::Tensor& outputs, const at::Tensor& blend,
                             bool climbs) const;

 private:
  struct Widths {
    std::int64_t terms = 8, degree = 1, rows = 4, alternatives = 1;
    /// The variables are the outputs, the inputs and a 1, and not just the outputs.
    bool general = false;

    void hold(const MarginFunction& margin_function);
    bool operator==(const Widths&) const = default;
  };

  void encode(const MarginFunction& margin_function, std::span<std::int32_t> row) const;
  [[nodiscard]] at::Tensor row_weights(const Reading& reading, const at::Tensor& margins,
                                       const at::Tensor& blend) const;
  void allocate(std::int64_t lanes, at::Device device);
  [[nodiscard]] Reading read_rows(const at::Tensor& points, const at::Tensor& outputs,
                                  const at::Tensor& blend, bool climbs) const;

  std::int64_t outputs_;
  std::int64_t inputs_;
  Widths widths_;
  DeviceTable table_;
  std::vector<std::shared_ptr<const TaskMargin>> tasks_;  // by lane; empty if they have none
  std::vector<at::Tensor> variables_;                     // by factor: [lane][term]
  at::Tensor coefficient_, row_;                          // [lane][term]
  at::Tensor offset_, alternative_;                       // [lane][row], and a spare row
  at::Tensor ceiling_;  // [lane][alternative], and a spare: infinity if it exists, else minus that
  at::Tensor levels_, real_levels_;  // scratch like `offset_`, and its view without the spare row
  at::Tensor no_levels_, no_weights_, one_;
};

}  // namespace harrow
