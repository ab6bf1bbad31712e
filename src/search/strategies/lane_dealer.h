#pragma once

#include <cstdint>
#include <optional>

#include "search/strategies/row_queue.h"
#include "search/strategies/strategy.h"

namespace harrow {

/// Gives each idle lane to a row, by the rows' priorities. A row that has had much work gets a whole tile at
/// a time, since lanes that share a box leave the same neurons off, and the engine skips those. The tile's
/// episodes are a *group*: they end together, so that the tile can pass to another row. They also draw the
/// same settings, as one lane with wide ramps would keep the neurons alive for all.
class LaneDealer {
 public:
  /// A row gets whole tiles once it has taken so many steps for each lane of one. A group then adds at most
  /// half to its work. Earlier groups cost more findings than their speed gains.
  static constexpr int kStepsBeforeGroups = 1024;

  struct Turn {
    Row& row;
    /// See Episode::group.
    std::optional<std::uint64_t> group;
    /// One that is under way in that group; null for the first.
    const Episode* leader = nullptr;
  };

  explicit LaneDealer(bool groups) : groups_(groups) {}

  /// Comes before the turns of each refill.
  void begin(const Refill& refill);
  /// The caller begins an episode in `lane`, and charges the row for it, before it asks again.
  Turn deal(int lane, const Refill& refill);

 private:
  bool groups_;
  RowQueue single_, grouped_;
};

}  // namespace harrow
