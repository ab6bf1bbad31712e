#include "property/two_rows.h"

#include <algorithm>
#include <utility>

#include "property/formulas.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {

void TwoRows::vary(const std::vector<std::string>& names, const char* flag, int direction) {
  const Columns& columns = premise_.space.columns();
  for (const std::uint32_t input : find_with_groups(columns, names, flag)) {
    const std::string name = name_of(columns, input);
    if (std::ranges::count(variations_, input, &Variation::input) > 0)
      reject(flag, "{} is named twice", excerpt(name));
    if (direction != 0 && columns[input].is_text)
      reject(flag, "{} holds strings, which have no order", excerpt(name));
    if (direction != 0 && columns[input].group)
      reject(flag, "{} is one-hot together with others, and categories have no order", excerpt(name));
    const bool keeps_near =
        columns[input].radius > 0 && !premise_.sample.empty() && premise_.sample[input] != kMissing;
    Range second = keeps_near ? first_.range(input) : premise_.space.whole_range(input);
    if (columns[input].group) second.values.clear();
    if (second.low >= second.high)
      reject(flag, "{} can take only one value; give it more with --column", excerpt(name));
    variations_.push_back({input, second, direction});
    if (direction != 0) first_.set(input, second);
  }
}

Spec TwoRows::spec() const {
  Spec spec = formulas::spec_over(premise_, first_);
  formulas::add_second_network(spec, premise_, "f");
  const std::uint32_t width = std::exchange(spec.inputs, 2 * spec.inputs);
  for (std::uint32_t input = 0; input < width; ++input) {
    const InputColumn& column = premise_.space.columns()[input];
    const Range range{first_.low[input], first_.high[input]};
    const auto varied = std::ranges::find(variations_, input, &Variation::input);
    formulas::add_range(spec.formula, width + input, varied != variations_.end() ? varied->second : range,
                        column.is_whole);
    if (varied != variations_.end() && column.group && column.group->inputs[0] == input)
      formulas::add_one_hot(spec.formula, *column.group, premise_.space, width);
    if (varied == variations_.end() && range.low < range.high) add_equality(spec.formula, input);
    if (column.is_whole) spec.whole_inputs.push_back(width + input);
    if (!column.name.empty()) spec.input_names[width + input] = column.name + "'";
  }
  return spec;
}

void TwoRows::add_equality(Clause& clause, std::uint32_t input) const {
  const Expression first = formulas::input(input);
  const Expression second = formulas::input(static_cast<std::uint32_t>(first_.low.size()) + input);
  add_comparison(clause, first, second, /*strict=*/false);
  add_comparison(clause, second, first, /*strict=*/false);
}

}  // namespace harrow
