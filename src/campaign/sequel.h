#pragma once

#include <functional>

#include "records/contents.h"

namespace harrow {

/// Makes a campaign one that adds findings to a run's last attempt, as `harrow minimize` does. Its rows are
/// its own and stay on their first rank. It writes no report and no status.
struct Sequel {
  /// Told how many rows are closed, it returns false to stop.
  std::function<bool(size_t closed)> go_on;
  /// All that its checkpoints hold.
  std::function<Snapshots()> save;
};

}  // namespace harrow
