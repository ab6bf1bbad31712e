#include "property/formulas.h"

namespace harrow {
namespace {

/// The sample's class stays ahead of all others.
class Robustness : public Property {
  [[nodiscard]] std::string_view name() const override { return "robustness"; }
  [[nodiscard]] bool reads_classes(const PropertyTerms& /*terms*/) const override { return true; }
  [[nodiscard]] bool keeps_label() const override { return true; }

  [[nodiscard]] Spec unsafe(const Premise& premise) const override {
    Spec spec = formulas::blank_spec(premise);
    formulas::add_loss(spec.formula, premise.scores, 0, premise.label, /*strict=*/false);
    return spec;
  }
};

}  // namespace

std::unique_ptr<const Property> make_robustness() {
  return std::make_unique<Robustness>();
}

}  // namespace harrow
