#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "diagnose/descent.h"
#include "stepper/stepper.h"

namespace harrow {

/// Looks for the smallest perturbations that break some rows of one model. The rows share a stepper's lanes,
/// each of which tightens its own ball; see BallRule.
class Minimizer {
 public:
  /// `ensemble` has been verified and wrapped. It and `rules`, the run's options, must outlive this. Each
  /// finding gets about so many `evaluations`.
  Minimizer(const Ensemble& ensemble, const Options& rules, Norm norm, std::int64_t evaluations, int threads);

  /// So many findings fill the lanes.
  [[nodiscard]] size_t batch() const { return lanes_.count(); }

  struct Task {
    Finding finding;
    /// If it has a ball, that has the same norm.
    std::shared_ptr<const Domain> domain;
    /// Unless empty, the nearest point of an earlier call.
    std::vector<double> head_start;
  };
  /// For each of at most batch() tasks, a finding of kind kMinimized that is nearer to the original; nothing
  /// if there is none. Between chunks it asks `go_on`, and returns what it has once that says no.
  std::vector<std::optional<Finding>> run(std::span<const Task> tasks, const std::function<bool()>& go_on);

 private:
  bool run_stage(std::span<Descent* const> descents, Descent::Stage stage,
                 const std::function<bool()>& go_on);

  const Ensemble& ensemble_;
  const Options& rules_;
  Norm norm_;
  std::unique_ptr<Stepper> stepper_;
  int length_;
  std::int64_t episodes_;
  Lanes lanes_;
  Coverage no_coverage_;
  Random random_{1};
};

}  // namespace harrow
