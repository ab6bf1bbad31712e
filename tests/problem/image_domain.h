#pragma once

#include "problem/domain.h"
#include "support/random.h"
#include "testing/model_maker.h"

namespace harrow::testing {

inline Model identity_model(const Shape& shape) {
  ModelMaker maker;
  return parse_model(maker.finish({maker.node("Flatten", {maker.input(shape)})}), "m");
}

constexpr double kEpsilon = 0.05;

inline std::shared_ptr<const Domain> around_an_image(bool from_data, const Options& options,
                                                     std::vector<double>& image) {
  Random random(1);
  image.resize(3 * 9 * 9);
  std::ranges::generate(image, [&] { return std::clamp(random.uniform(-0.2F, 1.2F), 0.0F, 1.0F); });
  const Recipe recipe{.shape = {1, 3, 9, 9}, .classes = 2, .range = {0, 1}, .epsilon = kEpsilon};
  Spec spec = keeps_class(region_around(recipe, {}, image, "image"), {2}, 0);
  const auto plan =
      std::make_shared<const SpecPlan>(std::move(spec), "image", Targeting(),
                                       from_data ? std::optional(Origin{recipe, image, 0}) : std::nullopt);
  return std::make_shared<const Domain>(plan, identity_model(recipe.shape), options);
}

}  // namespace harrow::testing
