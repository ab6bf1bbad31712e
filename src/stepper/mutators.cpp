#include "stepper/mutators.h"

#include <algorithm>
#include <array>

#include "region/box.h"

namespace harrow::mutators {

void scatter(std::span<float> position, Random& random) {
  const auto on_faces = static_cast<std::uint16_t>(random.bits());
  for (float& place : position) {  // one draw, and no branch to mispredict
    const std::uint64_t bits = random.bits();
    const std::array choices = {static_cast<float>(bits >> 40) * 0x1p-24F, static_cast<float>(bits >> 63)};
    place = choices[static_cast<std::uint16_t>(bits) < on_faces ? 1 : 0];
  }
}

void jitter(std::span<float> position, float deviation, Random& random) {
  for (float& place : position) place = clamp_position(place + deviation * random.normal());
}

void noise(std::span<float> position, std::span<const float> radius, Random& random) {
  for (size_t i = 0; i < position.size(); ++i)
    position[i] = clamp_position(position[i] + radius[i] * random.normal());
}

void speckle(std::span<float> position, Random& random) {
  constexpr size_t kMostSpecks = 9;
  for (size_t left = 1 + random.below(kMostSpecks); left > 0 && !position.empty(); --left) {
    const size_t input = random.below(position.size());
    position[input] = random.uniform();
  }
}

void nudge(Transform& transform, size_t parameter, const TransformLimits& limits, Random& random) {
  const float most = limits.most[parameter];
  float& amount = transform.amounts[parameter];
  amount = std::clamp(amount + random.uniform(-most, most), limits.least(parameter), most);
}

Transform any_transform(const TransformLimits& limits, Random& random) {
  Transform transform;
  for (const size_t parameter : limits.free()) {
    for (size_t left = random.below(4); left > 0; --left) nudge(transform, parameter, limits, random);
  }
  return transform;
}

}  // namespace harrow::mutators
