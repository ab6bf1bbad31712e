#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "harrow/store.h"
#include "problem/ensemble.h"
#include "stepper/lanes.h"

namespace harrow {

/// One finding's way toward its original: the episodes to run, and the nearest point that the oracle has
/// confirmed.
class Descent {
 public:
  /// The arguments must outlive it.
  Descent(const Finding& finding, const Domain& domain, const Ensemble& ensemble, Norm norm);

  /// Whether a stepper can search for it. That needs gradients, and no constraints between inputs.
  [[nodiscard]] bool climbs() const { return !goals_.empty(); }

  enum class Stage : std::uint8_t {
    /// From the original, toward all disjuncts at once.
    kFirst,
    /// From the original, toward each of the nearest disjuncts in turn.
    kExplore,
    /// From the best point, with long steps; and with short ones.
    kRefine,
    kPolish,
  };
  [[nodiscard]] Lane episode(Stage stage, int length, Lanes& lanes, Random& random);

  /// Whether a lane with this score has come nearer than the best point.
  [[nodiscard]] bool is_gain(float score) const {
    return score > 0 && box_->ball->radius / score < distance_;
  }
  void offer(std::span<const float> position);
  /// Returns whether `point` is a finding that is no farther than the best, which it then replaces.
  bool accept(const std::vector<double>& point);

  /// In place of episodes: draws the best point in as far as the oracle allows.
  void bisect();

  [[nodiscard]] std::optional<Finding> result(const Options& rules) const;

 private:
  void make_goals(const Disjunct& own);
  [[nodiscard]] Floats position_of_point(std::span<const double> point) const;

  const Finding& finding_;
  const Domain& domain_;
  const Ensemble& ensemble_;
  Transform transform_;
  /// Its ball reaches as far as the finding.
  std::shared_ptr<const Box> box_;
  std::vector<double> best_;
  double distance_ = 0;
  std::optional<Oracle::Replay> replay_;  // of `best_`, once that has moved

  /// All disjuncts that will do, and then each of the nearest alone.
  std::vector<std::shared_ptr<const MarginFunction>> goals_;
  size_t explored_ = 0;
  float gap_ = 0;  // at the original
  Floats spreads_;
};

}  // namespace harrow
