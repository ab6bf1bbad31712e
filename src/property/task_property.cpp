#include "property/task_property.h"

#include <fmt/ranges.h>

#include "property/formulas.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {

std::vector<size_t> OutputExample::all_that(const std::function<bool(const Shape&)>& fits) const {
  std::vector<size_t> places;
  for (size_t place = 0; place < outputs.size(); ++place) {
    if (outputs[place].has_scores() && fits(squeezed(values[place].shape))) places.push_back(place);
  }
  return places;
}

size_t OutputExample::one_that(const std::function<bool(const Shape&)>& fits, const char* wanted) const {
  const std::vector<size_t> places = all_that(fits);
  if (places.size() != 1) refuse(wanted);
  return places[0];
}

void OutputExample::refuse(const char* wanted) const {
  constexpr size_t kMostShown = 8;
  std::vector<std::string> found;
  found.reserve(outputs.size());
  for (size_t place = 0; place < outputs.size(); ++place) {
    found.push_back(fmt::format("{} ({} {})", excerpt(outputs[place].name), to_string(values[place].type),
                                to_string(values[place].shape)));
  }
  reject(model, "this task reads {}, and the model gives {}; {}", wanted, listed(found, kMostShown),
         outputs.size() > 1 ? "choose with --outputs" : "export it so, or give another --task");
}

bool OutputExample::has_classes_last(size_t place, bool usually) const {
  const Shape own = squeezed(values[place].shape);
  const Shape other = squeezed(other_shape(place));
  if (other.size() != own.size()) return usually;
  const bool last_stays = own.back() == other.back();
  return last_stays == (own.front() == other.front()) ? usually : last_stays;
}

double OutputExample::cutoff_of(size_t place, const TaskTerms& terms) const {
  constexpr double kEvenChance = 0.5;
  if (terms.cutoff) return nearest_value(values[place].type, *terms.cutoff);
  if (outputs[place].is_sigmoid) return kEvenChance;
  if (stays_within_unit(place)) {
    reject(model,
           "its output {} lies from 0 to 1, but no sigmoid makes it; give --cutoff 0.5 for probabilities, or "
           "--cutoff 0 for logits",
           excerpt(outputs[place].name));
  }
  return 0;
}

Spec TaskProperty::spec_with(const Premise& premise, TaskMargin::Function margin) {
  Spec spec = formulas::blank_spec(premise);
  spec.outputs = static_cast<std::uint32_t>(flatten(premise.own_answer().outputs).size());
  spec.formula.task = std::make_shared<const TaskMargin>(TaskMargin{spec.outputs, std::move(margin)});
  return spec;
}

const TaskProperty* task_of(const PropertyTerms& terms) {
  return dynamic_cast<const TaskProperty*>(&property_of(terms));
}

size_t ScoreGrid::best(std::span<const double> scores, size_t place, size_t other_than) const {
  size_t best = other_than == 0 ? 1 : 0;
  for (size_t label = best + 1; label < classes; ++label) {
    if (label != other_than && scores[index(place, label)] > scores[index(place, best)]) best = label;
  }
  return best;
}

}  // namespace harrow
