#include "property/formulas.h"

namespace harrow {
namespace {

/// Two models answer alike on the same inputs.
class Agreement : public Property {
  [[nodiscard]] std::string_view name() const override { return "agreement"; }
  [[nodiscard]] bool has_terms() const override { return true; }
  [[nodiscard]] bool reads_classes(const PropertyTerms& terms) const override { return !terms.tolerance; }

  [[nodiscard]] Spec unsafe(const Premise& premise) const override {
    Spec spec = formulas::blank_spec(premise);
    formulas::add_second_network(spec, premise, "g");
    spec.networks[1].shares_inputs = true;
    formulas::add_difference(spec.formula, premise);
    return spec;
  }
};

}  // namespace

std::unique_ptr<const Property> make_agreement() {
  return std::make_unique<Agreement>();
}

}  // namespace harrow
