#include <cmath>

#include "property/formulas.h"

namespace harrow {
namespace {

/// Each chosen output stays within fixed bounds, or within a tolerance of its value at the sample.
class OutputBounds : public Property {
  [[nodiscard]] std::string_view name() const override { return "bounds"; }
  [[nodiscard]] bool has_terms() const override { return true; }

  [[nodiscard]] Spec unsafe(const Premise& premise) const override {
    using namespace formulas;
    const PropertyTerms& terms = premise.terms;
    const std::vector<double> own =
        terms.tolerance ? flatten(premise.own_answer().outputs) : std::vector<double>();
    Spec spec = blank_spec(premise);
    Alternatives any;
    for (const std::uint32_t i : premise.scores.chosen) {
      const double high = terms.tolerance ? own[i] + *terms.tolerance : terms.at_most.value_or(kInfinity);
      const double low = terms.tolerance ? own[i] - *terms.tolerance : terms.at_least.value_or(-kInfinity);
      if (std::isfinite(high)) add_case(any, output(i), number(high));
      if (std::isfinite(low)) add_case(any, number(low), output(i));
    }
    std::move(any).add_to(spec.formula);
    return spec;
  }
};

}  // namespace

std::unique_ptr<const Property> make_output_bounds() {
  return std::make_unique<OutputBounds>();
}

}  // namespace harrow
