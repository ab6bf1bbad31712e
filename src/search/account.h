#pragma once

#include <algorithm>
#include <cstdint>

#include "records/contents.h"
#include "search/first_pass.h"
#include "spec/margin_function.h"

namespace harrow {

/// What one rank has spent on one row, and how near that has come. It lasts as long as the run.
class Account {
 public:
  /// `total` counts the evaluations of all the rank's rows, and must outlive it.
  Account(std::int64_t row, std::int64_t& total) : tally{.row = row, .first_pass = 0}, total_(total) {}

  /// The evaluation of its centre is no search. It counts with the next, so that a row with evaluations has
  /// been searched.
  void note_probe() { ++probes_; }
  void note_evaluations(std::int64_t count);
  [[nodiscard]] std::int64_t evaluations_with_probes() const { return tally.evaluations + probes_; }
  [[nodiscard]] std::int64_t evaluations_in_all_attempts() const { return earlier_ + tally.evaluations; }
  /// Those of earlier attempts. They count for the present radius only if that is `the_first`.
  void inherit(std::int64_t evaluations, bool the_first);

  void note_margin(double margin) { tally.best_margin = std::max(tally.best_margin, margin); }
  /// That of an episode that is still under way, and so may never end. The search itself goes by the others.
  void note_passing_margin(float margin) { passing_margin_ = std::max(passing_margin_, margin); }
  [[nodiscard]] double best_margin_seen() const {
    return std::max<double>(tally.best_margin, passing_margin_);
  }

  /// The share of its first pass that it has had on this rank, at radius `epsilon`. Once it has withstood
  /// all, it counts as searched at all smaller radii too, also if it breaks later.
  void note_first_pass(double share, double epsilon);
  [[nodiscard]] bool is_searched() const { return is_searched_ || inherited_ > 0; }
  /// Its search begins anew, at a smaller radius.
  void narrow_to(double epsilon);

  /// Episodes learn from those before them, so a budget should last for so many chunks.
  static constexpr std::int64_t kLeastChunks = 8;
  /// It is still open after a chunk.
  void note_turn() { ++turns_; }
  /// Whether it has had its first pass and so many `evaluations` at this radius. `recent` of them have come
  /// since it was opened.
  [[nodiscard]] bool has_spent(std::int64_t evaluations, std::int64_t recent) const;
  [[nodiscard]] bool has_timed_out() const { return tally.seconds >= timeout; }

  Tally tally;
  /// What its first pass takes; known once the row has met its model.
  FirstPass first_pass;
  double timeout = kInfinity;
  /// The best margin of a point that has failed its replay; and how many points have given NaN or infinity.
  float best_unconfirmed = MarginFunction::kUnreachable;
  std::uint32_t nonfinite_points = 0;

 private:
  std::int64_t& total_;
  std::int64_t earlier_ = 0;
  std::uint32_t probes_ = 0;
  bool is_searched_ = false;
  // At this radius.
  std::int64_t inherited_ = 0;
  std::int64_t narrowed_at_ = 0;  // its evaluations by then
  std::int64_t turns_ = 0;
  float passing_margin_ = MarginFunction::kUnreachable;
};

}  // namespace harrow
