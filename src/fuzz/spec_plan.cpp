#include "fuzz/spec_plan.h"

#include "support/error.h"
#include "support/text.h"

namespace harrow {

SpecPlan::SpecPlan(Spec spec, std::filesystem::path path)
    : spec_(std::move(spec)),
      path_(std::move(path)),
      targets_(spec_.formula),
      hull_(std::make_shared<const Box>(round_inward(harrow::hull(spec_)))),
      only_orders_(only_orders_outputs(spec_.formula)) {}

std::shared_ptr<const Box> SpecPlan::box(const Target& target) const {
  return targets_.share_one_box() ? hull_ : std::make_shared<const Box>(box_of(spec_, target));
}

void SpecPlan::check_fit(const std::filesystem::path& model, size_t inputs, size_t outputs) const {
  if (spec_.inputs == inputs && spec_.outputs <= outputs) return;
  reject(path_.string(), "the spec has {} and {}, but {} has {} and {}; is it the right model?",
         count_of(spec_.inputs, "input"), count_of(spec_.outputs, "output"), model.string(), inputs, outputs);
}

void add_alternative(Goal& goal, const Target& target, const Box& box) {
  const size_t first = goal.rows.size();
  const auto end_row = [&](float offset) {
    goal.rows.push_back({static_cast<int>(goal.terms.size()), offset});
  };
  for (const Clause* clause : target) {
    for (const Comparison& comparison : clause->comparisons) {
      for (const LinearTerm& term : comparison.terms) {
        goal.terms.push_back(
            {!term.output, static_cast<int>(term.index), static_cast<float>(term.coefficient)});
      }
      const auto offset = static_cast<float>(comparison.offset);
      // A tie does not meet a strict row. The nudge is no denormal, which some devices would flush to zero.
      const float nudged =
          std::min(std::nextafter(offset, Goal::kUnreachable), offset - std::numeric_limits<float>::min());
      end_row(comparison.strict ? nudged : offset);
    }
  }
  if (box.empty) end_row(Goal::kUnreachable);
  if (goal.rows.size() == first) end_row(-Goal::kUnreachable);
  goal.alternative_ends.push_back(static_cast<int>(goal.rows.size()));
}

}  // namespace harrow
