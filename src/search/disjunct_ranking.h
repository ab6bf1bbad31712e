#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/random.h"

namespace harrow {

/// The best margin seen for each disjunct of a spec, and the choice of which to aim at next.
class DisjunctRanking {
 public:
  /// It goes round the disjuncts from `turn` on.
  explicit DisjunctRanking(size_t disjuncts = 0, size_t turn = 0);

  [[nodiscard]] std::int64_t size() const { return std::ssize(margins_); }
  [[nodiscard]] float best(std::int64_t disjunct) const { return margins_[disjunct]; }
  [[nodiscard]] const std::vector<float>& margins() const { return margins_; }
  [[nodiscard]] size_t turn() const { return turn_; }
  /// Whether each has a margin.
  [[nodiscard]] bool is_measured() const { return unmeasured_ == 0; }
  /// The disjunct with the best margin.
  [[nodiscard]] std::int64_t leader() const { return std::ranges::max_element(margins_) - margins_.begin(); }

  /// Keeps the larger margin.
  void record(std::int64_t disjunct, float margin);

  /// A disjunct that is retired is not drawn; one must stay open. Returns whether that is news.
  bool set_retired(std::int64_t disjunct, bool is_retired);
  [[nodiscard]] bool is_open(std::int64_t disjunct) const { return !retired_[disjunct]; }

  /// Mostly the rth best with a weight of about 1/r^2. The rest go round all disjuncts in turn, so that none
  /// starves: half of the draws while some have no margin yet, and a tenth after that.
  std::int64_t draw(Random& random);

 private:
  std::int64_t draw_any(Random& random);

  std::vector<float> margins_;
  std::vector<bool> retired_;

  std::vector<std::int32_t> order_;  // best first, as of the last sort
  size_t unmeasured_;
  size_t turn_;
  size_t draws_since_sort_;
  bool changed_ = false;
};

}  // namespace harrow
