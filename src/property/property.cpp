#include "property/property.h"

#include <algorithm>

#include "property/task_property.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

std::vector<std::unique_ptr<const Property>>& known_properties() {
  static std::vector<std::unique_ptr<const Property>> properties = [] {
    std::vector<std::unique_ptr<const Property>> all;
    for (const auto make :
         {make_robustness, make_output_bounds, make_agreement, make_fairness, make_monotonicity, make_tagging,
          make_segmentation, make_embedding, make_detection, make_transcription, make_own_margin})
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

const Answer& Premise::own_answer() const {
  if (answer) return *answer;
  Answer own;
  try {
    own = model().answer_at(point(), shape);
  } catch (const InputError& fault) {
    reject(place, "{}", fault.what());
  }
  const std::vector<double> outputs = flatten(own.outputs);
  if ((shape.empty() && outputs.size() < scores.count) || !all_finite(outputs))
    reject(place, "the model gives NaN or infinity for the sample itself");
  return *(answer = std::make_shared<const Answer>(std::move(own)));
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

std::vector<std::string> task_names() {
  std::vector<std::string> names = {"classify"};
  for (const std::unique_ptr<const Property>& property : known_properties()) {
    if (dynamic_cast<const TaskProperty*>(property.get()) != nullptr) names.emplace_back(property->name());
  }
  return names;
}

void add_property(std::unique_ptr<const Property> property) {
  known_properties().push_back(std::move(property));
}

}  // namespace harrow
