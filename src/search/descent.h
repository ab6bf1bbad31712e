#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/engine.h"
#include "harrow/store.h"
#include "records/contents.h"
#include "search/examination.h"
#include "stepper/lanes.h"

namespace harrow {

/// One finding's way toward its original, under StopRule::shrinking: what its lanes aim at, and the nearest
/// point that the oracle has confirmed. A point's *depth* is the finding's distance over its own, which is
/// also a lane's score; see BallRule.
class Descent {
 public:
  static constexpr const char* kMutator = "minimize";

  /// How its radius shrinks.
  enum class Way : std::uint8_t {
    /// With each step of a lane that follows gradients.
    kSteps,
    /// From one *trial* to the next, each of which is a search at one radius.
    kTrials,
    /// Only by bisect(). A stepper knows no ball of its norm, or none beside constraints between inputs.
    kBisection,
  };

  Descent(Finding parent, std::shared_ptr<const Domain> domain, Norm norm, const Engine& engine);

  [[nodiscard]] Way way() const { return way_; }
  [[nodiscard]] bool starts_by_bisecting() const {
    return way_ == Way::kBisection || (way_ == Way::kTrials && !has_leaves_);
  }
  [[nodiscard]] bool aims_at(std::int64_t target) const {
    return parent_.target == kNoTarget || target == parent_.target;
  }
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

  /// The present trial. It changes when one of these two is called, and with each nearer point.
  [[nodiscard]] double trial_radius() const { return trial_radius_; }
  void rule_out_trial();
  void give_up_trial();
  [[nodiscard]] Ball trial_ball() const;
  /// What that leaves of box(); and in there, the position nearest to best().
  [[nodiscard]] const std::shared_ptr<const Box>& trial_box();
  [[nodiscard]] Floats trial_start();
  /// Whether a trial just inside the best point has had nothing left to try.
  [[nodiscard]] bool is_least() const { return ruled_out_ >= just_inside(); }

  /// Returns whether the point is a finding that is no farther than the best, which it then replaces.
  bool take(Examination examination);
  using Examine = std::function<Examination(std::vector<double> point)>;
  /// Goes on from the result of an earlier descent.
  void resume_at(const Finding& smaller, const Examine& examine);
  /// Draws the best point straight in, as far as the oracle allows.
  void bisect(const Examine& examine);

  /// Adds the best, of kind kMinimized, if that is news.
  void hand_over(std::vector<Finding>& findings);

 private:
  [[nodiscard]] double just_inside() const;
  void plan_trial();

  Finding parent_;
  std::shared_ptr<const Domain> domain_;
  Transform transform_;
  Disjunct own_;
  std::shared_ptr<const Box> box_;
  Way way_;
  /// The model's outputs are steps, so a thin margin is no sign of an edge nearby.
  bool has_leaves_;
  std::vector<double> best_;
  double distance_;
  std::optional<Finding> news_;

  /// The greatest radius that holds no finding; below 0 until one is known.
  double ruled_out_ = -1;
  /// The share of the distance that the next trial leaves out.
  static constexpr double kFirstAmbition = 0.5;
  double ambition_ = kFirstAmbition;
  double trial_radius_ = 0;
  std::shared_ptr<const Box> trial_box_;
};

}  // namespace harrow
