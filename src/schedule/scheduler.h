#pragma once

// Which rank works how much on which row. All of it is pure functions, so ranks that see the same numbers
// decide alike. *Work* is counted as Engine::work() counts it.

#include <cstdint>
#include <span>
#include <vector>

#include "schedule/standings.h"

namespace harrow {

/// What the scheduler knows of a rank's part of a row.
struct RowSummary {
  enum class Stage : std::uint8_t { kUntouched, kFirstPass, kSearched };
  static constexpr float kUnranked = -1;

  int row = 0;
  int group = 0;
  /// See Holding.
  double part = 1;
  /// See Standings.
  float gap = kUnranked;
  /// The evaluations that the whole row has had.
  double effort = 0;
  /// The work that one of them has taken.
  double cost = 1;
  Stage stage = Stage::kUntouched;
  /// Whether another rank may take a part of it.
  bool is_divisible = true;
};

/// The rows of one rank or of many, in a fixed size.
struct Outlook {
  static Outlook of(std::span<const RowSummary> rows);
  Outlook& operator+=(const Outlook& other);

  Standings standings;
  /// What the rows in those have had.
  double work = 0;
};

/// The work that each of `rows` should get while that of the whole `outlook` doubles. It fills each row up to
/// its weight, as one rank's lanes do.
std::vector<double> demands_of(std::span<const RowSummary> rows, const Outlook& outlook);

/// What one rank has to do.
struct Load {
  int rank = 0;
  /// The one with most of its demand, or -1.
  int group = -1;
  float demand = 0;
  /// Of that, what it can give to a rank that has work of its own, and to one that has none.
  float spare = 0, loose = 0;
  /// Its measured work in a second, or 1 for all ranks.
  float speed = 1;

  [[nodiscard]] float time() const { return demand / speed; }
};

Load load_of(int rank, float speed, std::span<const RowSummary> rows, const Outlook& outlook);

/// The ranks with most to do and those with least, each in that order.
struct Extremes {
  static constexpr size_t kMost = 128;

  Extremes& operator+=(const Extremes& other);

  std::vector<Load> givers, takers;
};

/// One rank hands another a `share` of its demand.
struct Handover {
  int giver = 0;
  Load taker;
  double share = 0;
};

/// Pairs ranks whose loads differ much, so that each pair ends up level. No rank is in two pairs. Ranks that
/// work on the same group are preferred, as the taker then loads no model.
std::vector<Handover> handovers_among(const Extremes& ranks);

/// A `share` of the giver's part of the row at `place` among its summaries.
struct Move {
  size_t place = 0;
  double share = 1;
};

/// What the giver of `handover` hands over, the most welcome first. A row that is `busy`, whose numbers are
/// sorted, is split and never moved whole, so none of its episodes is lost. Another group's rows go only if
/// their work outweighs the `loading` of that group.
std::vector<Move> moves_for(const Handover& handover, std::span<const RowSummary> rows,
                            const Outlook& outlook, std::span<const int> busy,
                            std::span<const double> loading);

}  // namespace harrow
