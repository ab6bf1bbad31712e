#pragma once

#include <algorithm>
#include <cmath>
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
  /// Of all attempts and ranks. The ranks that share a row give it work by their parts, so each can tell that
  /// from its own.
  [[nodiscard]] double whole_evaluations() const { return whole_.evaluations; }
  [[nodiscard]] std::int64_t for_whole_row(std::int64_t own) const {
    return std::llround(static_cast<double>(own) / part);
  }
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
  [[nodiscard]] bool is_searched() const { return whole_.is_searched || was_searched_before_; }
  /// Whether the first pass is left to the row's home; see Holding.
  [[nodiscard]] bool owes_first_pass() const { return is_home && !is_searched(); }
  /// Its search begins anew, at a smaller radius.
  void narrow_to(double epsilon);

  /// Episodes learn from those before them, so a budget should last for so many chunks.
  static constexpr std::int64_t kLeastChunks = 8;
  /// It is still open after a chunk.
  void note_turn() { ++whole_.turns; }
  /// Whether it has had its first pass and so many `evaluations` at this radius. `recent` of them have come
  /// since it was opened.
  [[nodiscard]] bool has_spent(std::int64_t evaluations, std::int64_t recent) const;
  void set_timeout(double seconds) { whole_.seconds_left = seconds; }
  void note_seconds(double seconds);
  /// All ranks on a row load it at once, so that time counts once.
  void note_loading(double seconds) { note_seconds(part * seconds); }
  [[nodiscard]] bool has_timed_out() const { return whole_.seconds_left <= 0; }

  /// What goes along when the row moves.
  struct Whole {
    double evaluations = 0;
    /// At this radius.
    double spent = 0;
    std::int64_t turns = 0;
    double seconds_left = kInfinity;
    bool is_searched = false;
  };
  [[nodiscard]] const Whole& whole() const { return whole_; }
  /// Takes that of another rank, from which a `share` of this one's part has come. The budget that was left
  /// to both parts stays the same.
  void join(const Whole& other, double share);

  /// See Holding. It keeps its last value when the row leaves.
  double part = 1;
  bool is_home = true;

  Tally tally;
  /// What its first pass takes; known once the row has met its model.
  FirstPass first_pass;

  /// The best margin of a point that has failed its replay; and how many points have given NaN or infinity.
  float best_unconfirmed = MarginFunction::kUnreachable;
  std::uint32_t nonfinite_points = 0;

 private:
  std::int64_t& total_;
  Whole whole_;
  std::uint32_t probes_ = 0;

  // At this radius.
  bool was_searched_before_ = false;  // in an earlier attempt
  float passing_margin_ = MarginFunction::kUnreachable;
};

}  // namespace harrow
