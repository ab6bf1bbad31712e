#include "fuzz/spec_plan.h"

namespace harrow {
namespace {

size_t memory_of(const Spec& spec) {
  constexpr size_t kComparisonBytes = 250;
  size_t bytes = spec.inputs * (2 * sizeof(float) + sizeof(double));  // the box and the sample
  for_each_clause(spec.formula, [&](const Clause& clause) {
    bytes +=
        sizeof clause + clause.bounds.size() * sizeof(Bound) + clause.comparisons.size() * kComparisonBytes;
  });
  return bytes;
}

void end_row(Goal& goal, float offset) {
  goal.rows.push_back({static_cast<int>(goal.terms.size()), offset});
}

void add_row(Goal& goal, const Comparison& comparison) {
  for (const Term& term : comparison.terms) {
    goal.terms.push_back(
        {!term.output, static_cast<int>(term.index), static_cast<float>(term.coefficient), term.factor});
  }
  const auto offset = static_cast<float>(comparison.offset);
  // A tie does not meet a strict row. The nudge is no denormal, which some devices would flush to zero.
  const float nudged =
      std::min(std::nextafter(offset, Goal::kUnreachable), offset - std::numeric_limits<float>::min());
  end_row(goal, comparison.strict ? nudged : offset);
}

/// Keeps the tie's sources where some slack leaves it within its bounds.
void add_rows(Goal& goal, const Tie& tie, const Box& box) {
  for (const double sign : {1.0, -1.0}) {
    double offset = sign > 0 ? tie.most_slack - tie.lower : tie.upper - tie.least_slack;
    for (const Term& source : tie.sources) {
      if (box.ties.is_tied(source.index)) {
        offset +=
            sign * source.coefficient * point_at(0.5F, box.lower[source.index], box.upper[source.index]);
      } else {
        goal.terms.push_back(
            {true, static_cast<int>(source.index), static_cast<float>(sign * source.coefficient)});
      }
    }
    end_row(goal, static_cast<float>(offset));
  }
}

}  // namespace

SpecPlan::SpecPlan(Spec spec, std::filesystem::path path, std::vector<double> sample)
    : spec_(std::move(spec)),
      path_(std::move(path)),
      targets_(spec_.formula),
      hull_(std::make_shared<const Box>(box_of(spec_))),
      only_orders_(only_orders_outputs(spec_.formula)),
      sample_(std::move(sample)),
      memory_(memory_of(spec_)) {}

std::shared_ptr<const Box> SpecPlan::box(const Target& target) const {
  return targets_.share_one_box() ? hull_ : std::make_shared<const Box>(box_of(spec_, target));
}

void add_alternative(Goal& goal, const Target& target, const Box& box) {
  const size_t first = goal.rows.size();
  for (const Clause* clause : target) {
    for (const Comparison& comparison : clause->comparisons) {
      if (!box.ties.covers(comparison)) add_row(goal, comparison);
    }
  }
  for (const Tie& tie : box.ties.ties) {
    if (tie.may_break) add_rows(goal, tie, box);
  }
  if (box.empty) end_row(goal, Goal::kUnreachable);
  if (goal.rows.size() == first) end_row(goal, -Goal::kUnreachable);
  goal.alternative_ends.push_back(static_cast<int>(goal.rows.size()));
}

}  // namespace harrow
