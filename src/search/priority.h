#pragma once

#include <cstdint>
#include <span>

#include "schedule/standings.h"
#include "spec/margin_function.h"

namespace harrow {

/// What a row has had so far.
struct Effort {
  /// Steps: those of all episodes that have begun, and of those that have ended.
  std::int64_t granted = 0;
  std::int64_t taken = 0;
  /// The episodes of its first pass that have begun.
  std::int64_t visits = 0;
  /// The gradient episodes that have ended and were long enough for a first pass; and all other evaluations.
  std::int64_t climbs = 0;
  std::int64_t points = 0;
  /// See DisjunctRanking::turn(), as of when the row was last closed.
  size_t turn = 0;

  /// Without the episodes that were still under way.
  [[nodiscard]] Effort ended() const { return {taken, taken, taken == 0 ? 0 : visits, climbs, points, turn}; }
};

/// How much work a row deserves, by how near it has come to a violation.
class Priority {
 public:
  /// The margin at the centre of its box, and the best of an episode.
  void note_centre(float margin) { centre_ = margin; }
  void note(float margin) { best_ = std::max(best_, margin); }
  /// That of an episode with gradients.
  void note_climb(float margin) { has_slope_ = has_slope_ || margin > centre_ + kRounding * first_gap(); }
  /// Gradients have moved a lane whose margins are too coarse to show its gain.
  void note_slope() { has_slope_ = true; }
  /// Whether that is so, or an episode with gradients has come nearer to a violation than the centre is.
  [[nodiscard]] bool has_slope() const { return has_slope_; }

  [[nodiscard]] float centre() const { return centre_; }
  [[nodiscard]] float best() const { return best_; }

  /// How far the centre is from a violation; 0 if that is not known.
  [[nodiscard]] float first_gap() const { return centre_ < 0 && std::isfinite(centre_) ? -centre_ : 0; }
  /// The share of that gap that is left, which does not depend on the margins' unit. It is 0 until an episode
  /// has ended.
  [[nodiscard]] float gap() const;

  /// Says that another episode goes first. The row stays unranked until its first pass has begun.
  void postpone_first_pass() { is_postponed_ = true; }

  /// At a smaller radius.
  void begin_anew() {
    const size_t turn = effort.turn;
    *this = {};
    effort.turn = turn;
  }
  /// Says that the next so many steps may well break it.
  void close_in(std::int64_t steps) { closing_until_ = effort.granted + steps; }
  [[nodiscard]] bool is_closing_in() const { return effort.granted < closing_until_; }
  /// Never 0.
  [[nodiscard]] float weight() const { return weight_; }
  /// The row with the least of this has the next turn.
  [[nodiscard]] double served() const {
    return static_cast<double>(effort.granted) / std::min(weight_, 1.0F);
  }

  /// Weighs each by its place among the `rivals` and the rows `elsewhere`; see Standings.
  static void reweigh(std::span<Priority* const> rivals, const Standings& elsewhere = {});
  /// Whether it has a gap to be placed by.
  [[nodiscard]] bool is_ranked() const { return effort.taken > 0 && (!is_postponed_ || effort.visits > 0); }

  Effort effort;

 private:
  static constexpr float kRounding = 1e-6F;

  float centre_ = MarginFunction::kUnreachable;
  float best_ = MarginFunction::kUnreachable;
  float weight_ = 1;
  std::int64_t closing_until_ = 0;
  bool has_slope_ = false;
  bool is_postponed_ = false;
};

}  // namespace harrow
