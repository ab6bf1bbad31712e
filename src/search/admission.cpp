#include "search/admission.h"

namespace harrow {

Admission admit(const std::shared_ptr<const SpecPlan>& plan, const Oracle& oracle, const Options& options,
                bool is_new) {
  Admission admission{std::make_shared<const Domain>(plan, oracle.model(), options)};
  const std::optional<Origin>& origin = plan->origin();
  if (!is_new || !origin || origin->recipe.label == Recipe::kOwnAnswer) return admission;
  const std::vector<double> outputs =
      oracle.replay(plan->written(), oracle.inputs_at(origin->sample)).ranking();
  if (judge_within({}, plan->written().formula, {origin->sample, outputs}).holds)
    admission.mistake = best_rival(std::span(outputs).first(plan->spec().outputs), plan->kept_class());
  return admission;
}

}  // namespace harrow
