#include "search/admission.h"
#include "search/descent.h"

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

Admission admit(const std::shared_ptr<const Query>& query, const Oracle& oracle, const RegionRule& rule,
                SampleCheck check) {
  Admission admission{std::make_shared<const Domain>(query, oracle.model(), rule)};
  admission.first_pass = FirstPass(*admission.domain);
  const std::optional<Origin>& origin = query->origin();
  if (origin && origin->is_mistaken) admission.mistake = kNoLabel;
  if (check == SampleCheck::kNone || !origin || !origin->is_labelled) return admission;
  if (check == SampleCheck::kFirstStep && query->ranks_at_one_point() && !query->spec().heeds_labels &&
      admission.domain->vacancy().empty())
    admission.unchecked_sample = position_in(*admission.domain->hull(), origin->point());
  if (!admission.unchecked_sample) admission.mistake = replayed_mistake(*query, oracle);
  return admission;
}

Admission admit_descent(const std::shared_ptr<const Query>& query, const Oracle& oracle, const Plan& plan,
                        std::span<const Finding> findings, const Engine& engine) {
  Admission admission = admit(query, oracle, plan.region, SampleCheck::kNone);
  admission.descent =
      std::make_shared<Descent>(findings[0], admission.domain, plan.stop.shrinking.value().norm, engine);
  Descent& descent = *admission.descent;
  const auto examine_point = [&](std::vector<double> point) {
    return examine({std::move(point), descent.transform(), Descent::kMutator}, findings[0].row,
                   *admission.domain, oracle, plan);
  };
  if (findings.size() > 1) descent.resume_at(findings[1], examine_point);
  if (descent.starts_by_bisecting()) descent.bisect(examine_point);
  return admission;
}

std::optional<std::int64_t> mistake_in(std::span<const double> outputs, const Query& query) {
  if (!judge_within({}, query.written().formula, {query.origin().value().point(), outputs}).holds)
    return std::nullopt;
  return best_rival(outputs.first(query.spec().outputs), query.kept_class());
}

std::optional<std::int64_t> replayed_mistake(const Query& query, const Oracle& oracle) {
  return mistake_in(
      oracle.replay(query.written(), oracle.inputs_at(query.origin().value().point())).ranking(), query);
}

}  // namespace harrow
