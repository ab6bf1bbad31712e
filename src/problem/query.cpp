#include "problem/query.h"

#include <stdexcept>

#include "support/error.h"

namespace harrow {
namespace {

size_t memory_of(const Spec& spec) {
  constexpr size_t kHeapBytes = 64;  // what the allocator adds to a comparison's lists
  size_t bytes = spec.inputs * (2 * sizeof(float) + sizeof(double));  // the box and the sample
  if (spec.formula.task) bytes += spec.outputs * sizeof(double);  // the sample's outputs, and what it keeps
  for_each_clause(spec.formula, [&](const Clause& clause) {
    bytes += sizeof clause + (clause.bounds.capacity() + clause.implied.capacity()) * sizeof(Bound) +
             clause.comparisons.capacity() * sizeof(Comparison);
    for (const Comparison& comparison : clause.comparisons)
      bytes += kHeapBytes + comparison.sides.capacity() * sizeof(Symbol) +
               comparison.terms.capacity() * sizeof(Term);
  });
  return bytes;
}

void end_row(MarginFunction& margin_function, float offset) {
  margin_function.rows.push_back({static_cast<int>(margin_function.terms.size()), offset});
}

void add_row(MarginFunction& margin_function, const Comparison& comparison, std::uint32_t first_output) {
  for (const Term& term : comparison.terms) {
    margin_function.terms.push_back({!term.output,
                                     static_cast<int>(term.index + (term.output ? first_output : 0)),
                                     static_cast<float>(term.coefficient), term.factor});
  }
  const auto offset = static_cast<float>(comparison.offset);
  // A tie does not meet a strict row. The nudge is no denormal, which some devices would flush to
  // zero.
  const float nudged = std::min(std::nextafter(offset, MarginFunction::kUnreachable),
                                offset - std::numeric_limits<float>::min());
  end_row(margin_function, comparison.strict ? nudged : offset);
}

/// Keeps the constraint's sources where some slack leaves it within its bounds.
void add_rows(MarginFunction& margin_function, const InputConstraint& constraint, const Box& box) {
  for (const double sign : {1.0, -1.0}) {
    double offset =
        sign > 0 ? constraint.most_slack - constraint.lower : constraint.upper - constraint.least_slack;
    for (const Term& source : constraint.sources) {
      if (box.constraints.is_dependent(source.index)) {
        offset +=
            sign * source.coefficient * point_at(0.5F, box.lower[source.index], box.upper[source.index]);
      } else {
        margin_function.terms.push_back(
            {true, static_cast<int>(source.index), static_cast<float>(sign * source.coefficient)});
      }
    }
    end_row(margin_function, static_cast<float>(offset));
  }
}

std::optional<TargetedSpec> narrowed(const Spec& spec, const Targeting& targeting,
                                     const std::filesystem::path& path) {
  if (!targeting.has_targets()) return std::nullopt;
  try {
    return targeting.classes.empty() ? target_disjuncts(spec, targeting.disjuncts)
                                     : target_classes(spec, targeting.classes);
  } catch (const InputError& fault) {
    reject(path.string(), "{}", fault.what());
  }
}

}  // namespace

Query::Query(Spec spec, std::filesystem::path path, const Targeting& targeting, std::optional<Origin> origin)
    : written_(std::move(spec)),
      path_(std::move(path)),
      origin_(std::move(origin)),
      targeted_(narrowed(written_, targeting, path_)),
      members_(targeting.members),
      label_(label_of(written_).value_or(kNoLabel)),
      disjuncts_(this->spec().formula),
      hull_(std::make_shared<const Box>(make_hull())),
      only_orders_(only_orders_outputs(this->spec().formula)),
      memory_(memory_of(written_) + (targeted_ ? memory_of(targeted_->spec) : 0)) {}

Box Query::make_hull() const {
  const Spec& bounded = disjuncts_.count() == 0 ? written_ : spec();
  if (!is_unbounded()) return box_of(bounded);
  if (!disjuncts_.share_one_box())
    throw std::logic_error("a property that bounds inputs must bound them all");
  return box_over(bounded.formula, [this] { return origin_.value().extent(); });
}

std::shared_ptr<const Box> Query::box(const Disjunct& disjunct) const {
  return disjuncts_.share_one_box() ? hull_ : std::make_shared<const Box>(box_of(spec(), disjunct));
}

void Query::add_alternative(MarginFunction& margin_function, const Disjunct& disjunct, const Box& box) const {
  const size_t first = margin_function.rows.size();
  for (int member = 0; member < members_; ++member) {
    for (const Clause* clause : disjunct) {
      if (clause->task) margin_function.task = clause->task;
      box.constraints.for_each_other(*clause, [&](const Comparison& comparison) {
        add_row(margin_function, comparison, member * written_.outputs);
      });
    }
  }
  for (const InputConstraint& constraint : box.constraints.all) {
    if (constraint.may_break) add_rows(margin_function, constraint, box);
  }
  if (box.empty) end_row(margin_function, MarginFunction::kUnreachable);
  if (margin_function.rows.size() == first) end_row(margin_function, -MarginFunction::kUnreachable);
  margin_function.alternative_ends.push_back(static_cast<int>(margin_function.rows.size()));
}

}  // namespace harrow
