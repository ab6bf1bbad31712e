#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/quantization.h"
#include "problem/query.h"
#include "search/strategies/threshold_cells.h"

namespace harrow {

/// The few points that a model can tell apart in a box, where it rounds or splits every free input; and which
/// of them have been tried.
class BinEnumerator {
 public:
  /// Nothing if the spec or the model sees more of some free input than its bin, or if there are too many.
  /// `quantizations` must outlive it.
  static std::optional<BinEnumerator> of(const Query& query, std::span<const Quantization> quantizations);

  [[nodiscard]] size_t count() const { return visited_.size(); }
  [[nodiscard]] bool exhausted() const { return left_ == 0; }

  /// Moves `position` to the middle of its bin, and marks that. Returns false if it had been visited.
  bool visit(std::span<float> position);
  /// Moves `position` to a bin that has not been visited, spreading such visits evenly, and marks it. There
  /// must be one.
  void visit_next(std::span<float> position);

 private:
  struct Axis {
    std::uint32_t input;
    const Quantization* quantization;
    float lower;
    float upper;
    double first = 0;
    size_t count = 0;
    std::optional<ThresholdCells> cells;

    /// What the model makes of the input, given a relative error of `doubt` in scaling it.
    [[nodiscard]] double rounded(float position, float doubt) const;
    [[nodiscard]] size_t bin_at(float position) const;
    [[nodiscard]] float middle(size_t bin) const;
  };

  std::vector<Axis> axes_;
  std::vector<bool> visited_;
  size_t left_ = 0;
  size_t cursor_ = 0;
  size_t stride_ = 1;
};

}  // namespace harrow
