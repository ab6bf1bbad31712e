#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "search/lessons.h"
#include "search/row.h"

namespace harrow {

/// How far one model's gradients are to be trusted. It shares the work between episodes with gradients and
/// single points without, by what each gains, and says when a row has had its first pass.
///
/// The first rows to end their gradient pass get a short *trial* of points. If those add much to what the
/// gradients gained, the gradients *mislead*, and each row's first pass takes all its points too.
class GradientTrust {
 public:
  /// A trial needs several chunks, as each point builds on those before it.
  static constexpr int kTrialLanes = 32;

  [[nodiscard]] bool misleads() const {
    return is_tried() && trial_.gain_of_points >= kMisleading * trial_.gain_of_gradients;
  }

  /// A large model's trial costs as much as many episodes, so it waits for a row that is about to break.
  explicit GradientTrust(bool is_patient = false) : is_patient_(is_patient) {}

  /// Empty until it is over.
  [[nodiscard]] PointTrial trial() const { return is_tried() ? trial_ : PointTrial(); }
  /// Its own part of the trial since the last call, once the trial is over; and another rank's.
  PointTrial take_lessons() { return is_tried() ? std::exchange(untold_, {}) : PointTrial(); }
  void learn(const PointTrial& trial) { trial_ += trial; }

  /// Takes the end of an episode, before the row does. See Pace::hidden_gain().
  void note_episode(const Row& row, bool has_gradients, float margin, float hidden_gain);
  /// Take each chunk, with gradients and without. For its work, see Engine::work().
  void note_steps(double work, double evaluations, std::span<Row* const> rows);
  void note_points(double work, double evaluations);

  /// Whether the next chunk should be one of points.
  [[nodiscard]] bool wants_points(std::span<Row* const> rows) const;
  /// The rows that should have them, at most `count`.
  [[nodiscard]] std::vector<Row*> rows_for_points(std::span<Row* const> rows, size_t count) const;

  /// The share of its first pass that `row` has had.
  [[nodiscard]] double progress_of(const Row& row) const;

 private:
  static constexpr std::int64_t kTrialPoints = 128;
  static constexpr double kMisleading = 0.05;

  void note_work(double work);
  [[nodiscard]] bool is_tried() const { return trial_.points >= kTrialPoints; }
  [[nodiscard]] std::int64_t points_for(const Row& row) const;
  [[nodiscard]] bool lacks_points(const Row& row) const;

  bool is_patient_;
  PointTrial trial_, untold_;
  /// By row: the margin of its first point, until another has differed from that.
  std::map<int, std::optional<float>> flat_margins_;
  /// Without gradients and with: the shares of any gaps left that they have lately closed.
  std::array<double, 2> gains_{};
  double work_ = 0;
  /// What points have earned by their gains, and what first passes are owed.
  double earned_work_ = 0;
  double owed_points_ = 0;
};

/// The share of the gap between `best` and 0 that `margin` closes.
float closed_share(double best, float margin);

}  // namespace harrow
