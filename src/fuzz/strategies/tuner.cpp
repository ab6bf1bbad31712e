#include "fuzz/strategies/tuner.h"

#include <cmath>

namespace harrow {
namespace {

/// A dial's arms divide its range evenly on a logarithmic scale.
struct Range {
  float low;
  float high;

  [[nodiscard]] float draw(int part, int parts, Random& random) const {
    return low * std::exp(std::log(high / low) * (static_cast<float>(part) + random.uniform()) /
                          static_cast<float>(parts));
  }
};

constexpr Range kLeaks{0.01F, 0.6F};
constexpr Range kFreshSizes{0.02F, 1.5F};
constexpr Range kSeededSizes{0.003F, 0.5F};
constexpr Range kJitters{0.003F, 0.5F};
constexpr Range kLengths{8, 256};
constexpr Range kSoftnesses{0.05F, 1.5F};
constexpr size_t kMostSplits = 6;

}  // namespace

Tuner::Tuner(const Techniques& techniques) {
  for (const Tactics::Dial dial : {Tactics::kFreshSize, Tactics::kSeededSize, Tactics::kLength})
    dials_[dial] = {1, 1, 1, 1};
  for (const Tactics::Dial dial : {Tactics::kJitter, Tactics::kSoftness}) dials_[dial] = {1, 1, 1};
  // The first arm of each of these is "no".
  dials_[Tactics::kSeeded] = {3, 2};
  if (techniques.pacing) dials_[Tactics::kPacing] = {1, 1};
  if (techniques.splits) dials_[Tactics::kSplit] = {2, 1};
  if (techniques.leaks) dials_[Tactics::kLeak] = {2, 1, 1};
}

Tactics Tuner::draw(std::optional<bool> seeded, Random& random) const {
  Tactics tactics;
  tactics.arms.fill(-1);
  const auto arm = [&](Tactics::Dial dial) {
    const int drawn = dials_[dial].draw(random);
    tactics.arms[dial] = static_cast<std::int8_t>(drawn);
    return drawn;
  };
  const auto value = [&](Tactics::Dial dial, const Range& range) {
    return range.draw(arm(dial), dials_[dial].arms(), random);
  };
  tactics.seeded = seeded ? *seeded : arm(Tactics::kSeeded) == 1;
  if (tactics.seeded) tactics.jitter = value(Tactics::kJitter, kJitters);
  if (!tactics.seeded && arm(Tactics::kSplit) == 1)
    tactics.splits = 1 + static_cast<int>(random.below(kMostSplits));
  tactics.self_paced = arm(Tactics::kPacing) == 1;
  tactics.size =
      tactics.seeded ? value(Tactics::kSeededSize, kSeededSizes) : value(Tactics::kFreshSize, kFreshSizes);
  tactics.length = static_cast<int>(value(Tactics::kLength, kLengths));
  if (const int part = arm(Tactics::kLeak); part > 0)
    tactics.leak = kLeaks.draw(part - 1, dials_[Tactics::kLeak].arms() - 1, random);
  tactics.softness = value(Tactics::kSoftness, kSoftnesses);
  return tactics;
}

void Tuner::learn(const Tactics& tactics, float gain, int steps) {
  for (size_t dial = 0; dial < dials_.size(); ++dial) {
    if (tactics.arms[dial] >= 0) dials_[dial].learn(tactics.arms[dial], gain, static_cast<float>(steps));
  }
}

}  // namespace harrow
