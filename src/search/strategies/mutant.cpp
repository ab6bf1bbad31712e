#include "search/strategies/mutant.h"

#include <algorithm>
#include <string_view>

#include "stepper/mutators.h"

namespace harrow {
namespace {

constexpr float kLeastDeviation = 0.02F;
constexpr float kMostDeviation = 0.5F;
/// 0.2 on data from -1 to 1.
constexpr float kTensorFuzzDeviation = 0.1F;

Mutation transformation(std::shared_ptr<const Parent> parent, size_t parameter, Random& random) {
  Transform transform = parent->seed.transform;
  if (parameter == Transform::kAcross)
    mutators::nudge(transform, Transform::kDown, parent->domain->limits(), random);
  mutators::nudge(transform, parameter, parent->domain->limits(), random);
  return {.parent = std::move(parent),
          .kind = Mutation::Kind::kTransform,
          .transform = transform,
          .name = Transform::kNames[parameter]};
}

/// One parameter for each kind of transform.
std::vector<size_t> transforms_of(const Parent& parent) {
  std::vector<size_t> parameters = parent.domain->limits().free();
  std::erase(parameters, Transform::kDown);
  return parameters;
}

}  // namespace

Parent::Parent(std::shared_ptr<const Domain> its_domain, Seed its_seed)
    : domain(std::move(its_domain)), seed(std::move(its_seed)) {
  if (!domain->has_transforms()) return;
  residual = domain->original(seed.transform);
  box = seed.transform.is_identity() ? domain->hull() : domain->box_around(residual);
  for (size_t i = 0; i < residual.size(); ++i)
    residual[i] = point_at((*seed.position)[i], box->lower[i], box->upper[i]) - residual[i];
}

Mutation Mutation::of_image(std::shared_ptr<const Parent> parent, Random& random) {
  const std::vector<size_t> transforms = transforms_of(*parent);
  const size_t choice = random.below(transforms.size() + 2);
  if (choice < transforms.size()) return transformation(std::move(parent), transforms[choice], random);
  const Transform transform = parent->seed.transform;
  if (choice == transforms.size())
    return {.parent = std::move(parent),
            .kind = Kind::kSpeckle,
            .transform = transform,
            .name = "speckle",
            .stream = random.bits()};
  return {
      std::move(parent), Kind::kNoise, transform, random.log_uniform(kLeastDeviation, kMostDeviation), false,
      "noise",           random.bits()};
}

Mutation Mutation::of_noise(std::shared_ptr<const Parent> parent, Random& random) {
  if (const std::vector<size_t> transforms = transforms_of(*parent);
      !transforms.empty() && random.chance(0.5F))
    return transformation(std::move(parent), transforms[random.below(transforms.size())], random);
  const Transform transform = parent->seed.transform;
  const bool image = parent->domain->frame().is_image();
  return {std::move(parent), Kind::kNoise, transform, kTensorFuzzDeviation, image, "noise", random.bits()};
}

Mutation Mutation::none(std::shared_ptr<const Parent> parent) {
  const Seed& seed = parent->seed;
  return {.parent = std::move(parent), .transform = seed.transform, .name = seed.origin};
}

void Mutation::make(std::span<float> position, std::shared_ptr<const Box>& box) const {
  const Domain& domain = *parent->domain;
  if (kind == Kind::kTransform) {
    const std::vector<double> image = domain.original(transform);
    box = transform.is_identity() ? domain.hull() : domain.box_around(image);
    for (size_t i = 0; i < position.size(); ++i)
      position[i] = position_of(image[i] + parent->residual[i], box->lower[i], box->upper[i]);
    return;
  }
  if (parent->box) box = parent->box;
  std::ranges::copy(*parent->seed.position, position.begin());
  Random random(stream);
  if (kind == Kind::kSpeckle) mutators::speckle(position, random);
  if (kind != Kind::kNoise) return;
  std::vector<float> radius(position.size(), deviation);
  for (size_t i = 0; i < radius.size() && of_palette; ++i) {
    const float width = box->upper[i] - box->lower[i];
    radius[i] = width > 0 ? deviation * static_cast<float>(domain.palette().span(i)) / width : 0;
  }
  mutators::noise(position, radius, random);
}

}  // namespace harrow
