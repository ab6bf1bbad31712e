#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace harrow {

/// How much effort a spec deserves, judged by the margins that its episodes end with. No judgement depends on
/// the margins' unit.
class Priority {
 public:
  /// The weight of a hopeless spec. That of a new one is 1.
  static constexpr float kFloor = 0.05F;

  /// Takes the best margin of an episode of `steps`.
  void note(float margin, int steps);

  /// High while the gap is small beside the spread of the margins, and has lately narrowed.
  [[nodiscard]] float weight() const { return weight_; }

  /// True for a share of the calls: its weight() over the `highest` among its rivals.
  bool takes_turn(float highest = 1) {
    credit_ += weight_;
    if (credit_ < highest) return false;
    credit_ = std::min(credit_ - highest, highest);
    return true;
  }

 private:
  float best_ = -std::numeric_limits<float>::infinity();
  float typical_ = 0;
  /// The best margin when it last gained much, and the steps until then.
  float milestone_ = best_;
  double steps_at_milestone_ = 0;
  double steps_ = 0;
  std::int64_t episodes_ = 0;
  float weight_ = 1;
  float credit_ = 0;
};

}  // namespace harrow
