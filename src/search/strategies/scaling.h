#pragma once

#include "plan/plan.h"
#include "stepper/lanes.h"

namespace harrow {

/// The paper's three ways to size a mutation.
class Scaling {
 public:
  explicit Scaling(const StrategyRule& rule) : kind_(rule.scaling), scale_(rule.scale) {}

  /// One with only its radius set. `mean_width` is the mean range over all lanes and inputs of the batch.
  [[nodiscard]] Start start(double mean_width) const {
    if (kind_ == StrategyRule::Scaling::kAnisotropic) return {.share = static_cast<float>(scale_)};
    return {.distance = static_cast<float>(needs_mean_width() ? scale_ * mean_width : scale_)};
  }

  [[nodiscard]] bool needs_mean_width() const { return kind_ == StrategyRule::Scaling::kIsotropic; }

 private:
  StrategyRule::Scaling kind_;
  double scale_;
};

}  // namespace harrow
