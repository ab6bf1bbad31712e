#pragma once

#include <array>
#include <initializer_list>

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
  [[nodiscard]] int draw(Random& random) const;
  /// A gain of 1 stands for a broken spec. Costs may have any one unit.
  void learn(int arm, float gain, float cost);

 private:
  struct Arm {
    float prior = 0;
    float gain = 0;
    float cost = 0;
    float weight = 0;
  };

  void reweigh();

  std::array<Arm, kMostArms> arms_;
  int count_ = 0;
  float total_ = 0;
  int unweighed_ = 0;
};

}  // namespace harrow
