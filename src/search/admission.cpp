#include "search/admission.h"

namespace harrow {

namespace {

/// Null if it lies outside `box`.
Floats position_in(const Box& box, std::span<const double> sample) {
  std::vector<float> position(sample.size());
  for (size_t i = 0; i < sample.size(); ++i) {
    const auto value = static_cast<float>(sample[i]);
    if (value < box.lower[i] || value > box.upper[i]) return nullptr;
    position[i] = position_of(value, box.lower[i], box.upper[i]);
  }
  return share(std::move(position));
}

}  // namespace

Admission admit(const std::shared_ptr<const SpecPlan>& plan, const Oracle& oracle, const Options& options,
                SampleCheck check) {
  Admission admission{std::make_shared<const Domain>(plan, oracle.model(), options)};
  const std::optional<Origin>& origin = plan->origin();
  if (check == SampleCheck::kNone || !origin || origin->recipe.label == Recipe::kOwnAnswer) return admission;
  if (check == SampleCheck::kFirstStep && plan->ranks_at_one_point() && !plan->spec().heeds_labels &&
      admission.domain->vacancy().empty())
    admission.unchecked_sample = position_in(*admission.domain->hull(), origin->sample);
  if (!admission.unchecked_sample) admission.mistake = replayed_mistake(*plan, oracle);
  return admission;
}

std::optional<std::int64_t> mistake_in(std::span<const double> outputs, const SpecPlan& plan) {
  if (!judge_within({}, plan.written().formula, {plan.origin().value().sample, outputs}).holds)
    return std::nullopt;
  return best_rival(outputs.first(plan.spec().outputs), plan.kept_class());
}

std::optional<std::int64_t> replayed_mistake(const SpecPlan& plan, const Oracle& oracle) {
  return mistake_in(oracle.replay(plan.written(), oracle.inputs_at(plan.origin().value().sample)).ranking(),
                    plan);
}

}  // namespace harrow
