#include "property/formulas.h"
#include "property/two_rows.h"

namespace harrow {
namespace {

/// The model answers alike on two rows that differ only in protected columns.
class Fairness : public Property {
  [[nodiscard]] std::string_view name() const override { return "fairness"; }
  [[nodiscard]] bool has_terms() const override { return true; }
  [[nodiscard]] bool reads_classes(const PropertyTerms& terms) const override { return !terms.tolerance; }
  [[nodiscard]] size_t rows() const override { return 2; }

  [[nodiscard]] Spec unsafe(const Premise& premise) const override {
    TwoRows rows(premise);
    rows.vary(premise.terms.protected_columns, "--protected", 0);
    Spec spec = rows.spec();
    formulas::add_difference(spec.formula, premise);
    return spec;
  }
};

}  // namespace

std::unique_ptr<const Property> make_fairness() {
  return std::make_unique<Fairness>();
}

}  // namespace harrow
