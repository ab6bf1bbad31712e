#pragma once

#include "problem/domain.h"
#include "property/property.h"
#include "support/random.h"
#include "testing/model_maker.h"

namespace harrow::testing {

inline Model identity_model(const Shape& shape) {
  ModelMaker maker;
  return parse_model(maker.finish({maker.node("Flatten", {maker.input(shape)})}), "m");
}

constexpr double kEpsilon = 0.05;

inline std::shared_ptr<const Domain> around_an_image(bool from_data, const RegionRule& rule,
                                                     std::vector<double>& image) {
  Random random(1);
  image.resize(3 * 9 * 9);
  std::ranges::generate(image, [&] { return std::clamp(random.uniform(-0.2F, 1.2F), 0.0F, 1.0F); });
  const SampleFormat format{.shape = {1, 3, 9, 9}, .range = {0, 1}};
  const Origin origin{
      .space = std::make_shared<const InputSpace>(format, image.size(), std::vector{0.0}, std::vector{1.0}),
      .radius = kEpsilon,
      .sample = image,
      .label = 0};
  const PropertyTerms terms;
  Spec spec = property_of(terms).unsafe({terms, *origin.space, {2}, image, kEpsilon, origin.label});
  auto query = std::make_shared<const Query>(spec, "image", Targeting(), origin);
  spec.formula.bounds = query->hull()->exact();
  if (!from_data) query = std::make_shared<const Query>(std::move(spec), "image");
  return std::make_shared<const Domain>(query, identity_model(format.shape), rule);
}

}  // namespace harrow::testing
