#pragma once

#include <map>

#include "coverage/profile.h"
#include "survey/sampler.h"

namespace harrow {

/// What masking does to the samples of one class that the model gets right. Without a class, that is all.
struct Ablation {
  static constexpr int kRandomMasks = 10;

  /// Outside the output layer, which is never masked.
  std::int64_t critical_neurons = 0;
  std::int64_t other_neurons = 0;
  std::int64_t samples = 0;
  /// How many labels change. For random masks of the critical one's size, it is the mean.
  double without_critical = 0;
  double without_others = 0;
  double without_random = 0;
};

/// Collective. For each of `profiles` in order, by label. Only rank 0 gets the counts.
std::vector<std::map<std::int64_t, Ablation>> ablate(Sampler& sampler, const Profiles& profiles);

}  // namespace harrow
