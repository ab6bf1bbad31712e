#include <algorithm>
#include <cmath>

#include "property/formulas.h"
#include "property/model_facts.h"
#include "property/two_rows.h"

namespace harrow {
namespace {

/// Of a real input's range, the least by which two rows differ in it. At no distance the outputs tie, and the
/// search would settle there.
constexpr double kLeastStep = 1e-3;

/// By how much each output may fall: `--tolerance`, or a few rounding errors of the values that it has at the
/// sample and at the ends of `extent`. A probability is rounded as 1 is, since models take it from its
/// complement.
std::vector<double> tolerances_of(const Premise& premise, const Extent& extent) {
  constexpr double kRoundingErrors = 8;
  std::vector<double> tolerances(premise.scores.count, premise.terms.tolerance.value_or(0));
  const Network& network = premise.model().model().networks[0];
  for (const std::vector<double>& point : {premise.point(), extent.low, extent.high}) {
    const std::vector<Tensor> outputs = example_of(premise.model(), point).outputs;
    for (size_t tensor = 0, at = 0; tensor < outputs.size(); ++tensor) {
      const std::vector<double> values = outputs[tensor].values();
      const bool are_shares = network.outputs.at(tensor).is_sigmoid || sum_to_one(values);
      for (size_t i = 0; i < values.size() && at < tolerances.size(); ++i, ++at) {
        const double size = are_shares ? 1 : std::abs(values[i]);
        if (!std::isnormal(size) || !is_real(outputs[tensor].type)) continue;
        // A power of 2, so that a last digit on another processor gives the same spec.
        const double power = std::exp2(std::ceil(std::log2(size)));
        const double error = value_above(outputs[tensor].type, std::nextafter(power, kInfinity)) - power;
        if (std::isfinite(error)) tolerances[at] = std::max(tolerances[at], kRoundingErrors * error);
      }
    }
  }
  return tolerances;
}

/// Where one column moves in its direction, no chosen output falls.
class Monotonicity : public Property {
  [[nodiscard]] std::string_view name() const override { return "monotonicity"; }
  [[nodiscard]] bool has_terms() const override { return true; }
  [[nodiscard]] size_t rows() const override { return 2; }

  [[nodiscard]] Spec unsafe(const Premise& premise) const override {
    using namespace formulas;
    TwoRows rows(premise);
    rows.vary(premise.terms.increasing, "--increasing", 1);
    rows.vary(premise.terms.decreasing, "--decreasing", -1);
    Spec spec = rows.spec();
    const std::uint32_t width = spec.inputs / 2;
    Alternatives moves;
    for (const TwoRows::Variation& moved : rows.variations()) {
      Clause one;
      const bool whole = premise.space.columns()[moved.input].is_whole;
      const double step = whole ? 1 : kLeastStep * (moved.second.high - moved.second.low);
      const auto [lower, higher] = moved.direction > 0 ? std::pair(0U, width) : std::pair(width, 0U);
      add_comparison(one, input(higher + moved.input), input(lower + moved.input, step), /*strict=*/false);
      for (const TwoRows::Variation& other : rows.variations()) {
        if (&other != &moved) rows.add_equality(one, other.input);
      }
      moves.add(std::move(one));
    }
    std::move(moves).add_to(spec.formula);
    const std::vector<double> tolerances = tolerances_of(premise, rows.first());
    Alternatives falls;
    for (const std::uint32_t i : premise.scores.chosen)
      add_case(falls, output(i), output(premise.scores.count + i, tolerances[i]));
    std::move(falls).add_to(spec.formula);
    return spec;
  }
};

}  // namespace

std::unique_ptr<const Property> make_monotonicity() {
  return std::make_unique<Monotonicity>();
}

}  // namespace harrow
