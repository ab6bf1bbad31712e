#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace harrow {

/// What a trial of points has shown; see GradientTrust.
struct PointTrial {
  PointTrial& operator+=(const PointTrial& other) {
    points += other.points;
    gain_of_points += other.gain_of_points;
    gain_of_gradients += other.gain_of_gradients;
    return *this;
  }

  std::int64_t points = 0;
  /// Shares of the gaps at its rows' centres.
  double gain_of_points = 0, gain_of_gradients = 0;
};

/// What episodes have taught the Tuner.
struct Tuning {
  Tuning& operator+=(const Tuning& other) {
    arms.resize(std::max(arms.size(), other.arms.size()));
    for (size_t arm = 0; arm < other.arms.size(); ++arm) {
      arms[arm].gain += other.arms[arm].gain;
      arms[arm].cost += other.arms[arm].cost;
      arms[arm].draws += other.arms[arm].draws;
    }
    return *this;
  }

  struct Arm {
    float gain = 0, cost = 0;
    std::int64_t draws = 0;
  };
  std::vector<Arm> arms;
};

/// What a search has learnt of its model, whatever the row. The ranks on a model pool it.
struct Lessons {
  Lessons& operator+=(const Lessons& other) {
    trial += other.trial;
    tuning += other.tuning;
    return *this;
  }
  [[nodiscard]] bool empty() const { return trial.points == 0 && tuning.arms.empty(); }

  PointTrial trial;
  Tuning tuning;
};

}  // namespace harrow
