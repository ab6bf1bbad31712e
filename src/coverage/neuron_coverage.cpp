#include "coverage/neuron_coverage.h"

namespace harrow::neuron_coverage {

bool observe(std::span<const float> values, std::span<std::uint8_t> novel) {
  int firing = 0;  // nearly always none, so count first in a loop that vectorizes
  for (const float value : values) firing += value > kThreshold ? 1 : 0;
  if (firing == 0) return false;
  for (size_t lane = 0; lane < values.size(); ++lane) {
    if (values[lane] > kThreshold) novel[lane] = 1;
  }
  return true;
}

}  // namespace harrow::neuron_coverage
