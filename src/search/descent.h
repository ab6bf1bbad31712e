#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/engine.h"
#include "harrow/store.h"
#include "search/examination.h"
#include "stepper/lanes.h"

namespace harrow {

/// One finding's way toward its original, under StopRule::shrinking: what its lanes aim at, and the nearest
/// point that the oracle has confirmed. A point's *depth* is the finding's distance over its own, which is
/// also a lane's score; see BallRule.
class Descent {
 public:
  static constexpr const char* kMutator = "minimize";

  Descent(Finding parent, std::shared_ptr<const Domain> domain, Norm norm, bool has_gradients);

  /// Whether a stepper can search for it. That needs gradients, and no constraints between inputs.
  [[nodiscard]] bool climbs() const { return climbs_; }
  /// Its ball reaches as far as the finding.
  [[nodiscard]] const std::shared_ptr<const Box>& box() const { return box_; }
  [[nodiscard]] const Transform& transform() const { return transform_; }
  [[nodiscard]] const std::vector<double>& best() const { return best_; }
  [[nodiscard]] float depth() const { return static_cast<float>(box_->ball->radius / distance_); }

  struct Aims {
    /// All disjuncts that will do, and then each of the nearest alone.
    std::vector<std::shared_ptr<const MarginFunction>> goals;
    /// How far the original is from a violation.
    float gap = 0;
  };
  [[nodiscard]] Aims aims(Engine& engine) const;

  /// Returns whether the point is a finding that is no farther than the best, which it then replaces.
  bool take(Examination examination);
  using Examine = std::function<Examination(std::vector<double> point)>;
  /// Goes on from the result of an earlier descent.
  void resume_at(const Finding& smaller, const Examine& examine);
  /// In place of episodes: draws the best point in as far as the oracle allows.
  void bisect(const Examine& examine);

  /// Adds the best, of kind kMinimized, if that is news.
  void hand_over(std::vector<Finding>& findings);

 private:
  Finding parent_;
  std::shared_ptr<const Domain> domain_;
  Transform transform_;
  Disjunct own_;
  std::shared_ptr<const Box> box_;
  bool climbs_;
  std::vector<double> best_;
  double distance_;
  std::optional<Finding> news_;
};

}  // namespace harrow
