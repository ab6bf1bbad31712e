#pragma once

#include "property/property.h"
#include "spec/clause_builder.h"

// What properties build their formulas from.
namespace harrow::formulas {

/// Output or input number `index`, `plus` a constant; and a constant alone.
Expression output(std::uint32_t index, double plus = 0);
Expression input(std::uint32_t index, double plus = 0);
Expression number(double value);

/// Adds to `any` that `greater` is above `lesser`, or at least that.
void add_case(Alternatives& any, const Expression& greater, const Expression& lesser, bool strict = true);

/// The spec of one network, which says nothing of its outputs yet. It has bounds only if the inputs are
/// columns, whose categories take a formula. Any other row gets its box from its region.
Spec blank_spec(const Premise& premise);
/// The same with these bounds.
Spec spec_over(const Premise& premise, const Extent& extent);

/// Lets `input` take the values of `range`. With `whole`, neighbouring whole numbers are one interval, so
/// that the gradient can lead through them.
void add_range(Clause& clause, std::uint32_t input, const Range& range, bool whole);

/// Keeps a group one-hot, in the row whose inputs begin at `first`.
void add_one_hot(Clause& clause, const OneHot& group, const InputSpace& space, std::uint32_t first);

/// Adds that the network whose outputs begin at `first` does not give `label`.
void add_loss(Clause& clause, const Scores& scores, std::uint32_t first, std::int64_t label, bool strict);

/// Gives `spec` a second network, whose file is that of the network named `source`: `f`, the first, or `g`.
void add_second_network(Spec& spec, const Premise& premise, const char* source);

/// Adds that two networks answer differently: by more than `--tolerance`, or else with another class.
void add_difference(Clause& clause, const Premise& premise);

}  // namespace harrow::formulas
