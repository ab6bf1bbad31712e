#include <fmt/format.h>

#include "property/formulas.h"
#include "property/task_property.h"

namespace harrow {
namespace {

/// The model gives its own margin.
class OwnMargin : public TaskProperty {
  [[nodiscard]] std::string_view name() const override { return "margin"; }

  [[nodiscard]] std::vector<size_t> settle(const OutputExample& example,
                                           TaskTerms& /*terms*/) const override {
    return {example.one_that(&Shape::empty, "one number")};
  }

  [[nodiscard]] std::string rule(const TaskTerms& /*terms*/) const override {
    return "the model's margin is 0 or more";
  }

  [[nodiscard]] Spec unsafe(const Premise& premise) const override {
    Spec spec = formulas::blank_spec(premise);
    add_comparison(spec.formula, formulas::output(0), formulas::number(0), /*strict=*/false);
    return spec;
  }

  [[nodiscard]] Explanation explain(const OutputChange& change) const override {
    return {fmt::format("the margin is {:.6g}", flatten(change.after).at(0))};
  }
};

}  // namespace

std::unique_ptr<const Property> make_own_margin() {
  return std::make_unique<OwnMargin>();
}

}  // namespace harrow
