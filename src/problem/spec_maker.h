#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/recipe.h"
#include "problem/reference_model.h"
#include "problem/spec_plan.h"

namespace harrow {

struct MadeSpec {
  Spec spec;
  /// Missing for a box.
  std::optional<Origin> origin;
};

/// What a row is made of. The model is loaded only if it is needed.
struct Ingredients {
  const Recipe& recipe;
  /// Empty for a box.
  std::vector<double> sample;
  /// Empty unless the inputs differ in what they may hold, or a property names one.
  const Columns& columns;
  std::function<const ReferenceModel&()> model;
  /// For messages.
  std::string place;
};

/// Whether a recipe without a table still needs columns.
inline bool needs_columns(const Recipe& recipe) {
  return recipe.source == Recipe::Source::kBox || !recipe.columns.empty() || !recipe.arrays.empty() ||
         recipe.property.has_two_rows();
}

/// Those of such a recipe. Throws InputError.
Columns plain_columns(const Recipe& recipe, const ReferenceModel& model);

/// Throws InputError.
MadeSpec make_spec(Ingredients ingredients);

}  // namespace harrow
