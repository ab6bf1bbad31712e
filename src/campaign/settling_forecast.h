#pragma once

#include <cstdint>

#include "campaign/attempt.h"
#include "campaign/digest.h"
#include "records/settling.h"

namespace harrow {

/// How long a run that is under way should take to settle.
class SettlingForecast {
 public:
  SettlingForecast(size_t rows, const std::vector<double>& radii, const Attempt& attempt);

  /// 0 once it has settled, and else above that. `seconds` count from the run's start.
  double seconds_left(const Digest& digest, double seconds);

 private:
  void enter(const Score& score);

  Settling settling_;
  Score entered_;
  double rows_;
  std::int64_t earlier_evaluations_;
  /// Settling::work_to_settle() takes a look at every row, so it is asked only when that may end the run, and
  /// now and then.
  std::int64_t work_to_settle_ = 0;
  bool has_news_ = true;
  double next_look_ = 0;
};

}  // namespace harrow
