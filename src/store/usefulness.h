#pragma once

#include <optional>
#include <string>
#include <vector>

#include "records/contents.h"

namespace harrow {

/// What one rank has given the latest attempt, as of its last checkpoint.
struct RankUse {
  std::int64_t rank = 0;
  std::string host, device;
  /// Of that checkpoint, since the run began.
  double seconds = 0;
  std::int64_t evaluations = 0;
  /// Of all ranks' evaluations; and of its own time, if that is known.
  double evaluation_share = 0;
  std::optional<double> search_share;
};

struct Usefulness {
  /// Of all ranks' time.
  std::optional<double> search_share;
  /// Those that have reported, by rank.
  std::vector<RankUse> ranks;

  /// So many at most, the least useful first.
  [[nodiscard]] std::vector<RankUse> least_useful(size_t count) const;
};

Usefulness usefulness_of(const RunTables& run);

}  // namespace harrow
