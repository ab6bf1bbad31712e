#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "search/lessons.h"
#include "support/random.h"

namespace harrow {

/// A choice among a few arms that leans towards those that have lately gained most for their cost. Without
/// gains it returns to its priors, and no arm ever falls far below its own.
class Bandit {
 public:
  static constexpr int kMostArms = 4;

  Bandit() : Bandit({1}) {}
  Bandit(std::initializer_list<float> priors);

  [[nodiscard]] int arms() const { return count_; }
  [[nodiscard]] int draw(Random& random) const {
    const float place = random.uniform() * ends_[count_ - 1];
    int arm = 0;
    for (int i = 0; i + 1 < count_; ++i) arm += place >= ends_[i] ? 1 : 0;  // no branch to mispredict
    return arm;
  }
  /// A gain of 1 stands for a broken spec. Costs may have any one unit.
  void learn(int arm, float gain, float cost);
  /// The same for many draws of each of its arms.
  void learn(std::span<const Tuning::Arm> arms);

 private:
  struct Arm {
    float prior = 0;
    float gain = 0;
    float cost = 0;
  };

  void reweigh();

  std::array<Arm, kMostArms> arms_;
  int count_ = 0;
  /// Running sums of the weights.
  std::array<float, kMostArms> ends_{};
  std::int64_t unweighed_ = 0;
};

}  // namespace harrow
