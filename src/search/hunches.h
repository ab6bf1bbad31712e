#pragma once

#include <algorithm>

namespace harrow {

/// Decides for one model when a row's first step goes straight to the oracle. A hit would have to be replayed
/// anyway, so a *hunch* that is right saves the engine's pass, and one that is wrong costs a replay.
class Hunches {
 public:
  /// For a step from `margin`, to which the gradient promises to add `gain`. A hunch counts as right unless
  /// note_miss() follows.
  bool follows(double margin, double gain) {
    const bool promises = lead_ > kLeastLead && margin < 0 && margin + kKeptShare * gain > 0;
    if (promises) lead_ = std::min(lead_ + 1, kMostLead);
    return promises;
  }
  void note_miss() { lead_ -= 2; }

 private:
  static constexpr double kKeptShare = 0.8;
  static constexpr int kLeastLead = -3;
  static constexpr int kMostLead = 16;

  /// The right ones less the wrong ones.
  int lead_ = 0;
};

}  // namespace harrow
