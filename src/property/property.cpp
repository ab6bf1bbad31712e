#include "property/property.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

std::vector<std::unique_ptr<const Property>>& known_properties() {
  static std::vector<std::unique_ptr<const Property>> properties = [] {
    std::vector<std::unique_ptr<const Property>> all;
    for (const auto make :
         {make_robustness, make_output_bounds, make_agreement, make_fairness, make_monotonicity})
      all.push_back(make());
    return all;
  }();
  return properties;
}

}  // namespace

std::int64_t Scores::class_of(std::span<const double> values) const {
  if (cutoff) return values[count - 1] > *cutoff ? 1 : 0;
  return std::ranges::max_element(values.first(count)) - values.begin();
}

Answer Premise::own_answer() const {
  Answer answer;
  try {
    answer = model().answer_at(point());
  } catch (const InputError& fault) {
    reject(place, "{}", fault.what());
  }
  const std::vector<double> outputs = flatten(answer.outputs);
  if (outputs.size() < scores.count || !all_finite(outputs))
    reject(place, "the model gives NaN or infinity for the sample itself");
  return answer;
}

const Property& property_of(const PropertyTerms& terms) {
  const auto found = std::ranges::find(known_properties(), terms.kind(), &Property::name);
  if (found == known_properties().end()) throw InputError(excerpt(terms.kind()) + " is no kind of property");
  return **found;
}

std::vector<std::string> properties_without_terms() {
  std::vector<std::string> names;
  for (const std::unique_ptr<const Property>& property : known_properties()) {
    if (!property->has_terms()) names.emplace_back(property->name());
  }
  return names;
}

void add_property(std::unique_ptr<const Property> property) {
  known_properties().push_back(std::move(property));
}

}  // namespace harrow
