#include <algorithm>
#include <cmath>

#include "cli/commands.h"
#include "options/resolve.h"
#include "problem/binding.h"
#include "problem/input_cache.h"
#include "problem/oracle.h"
#include "spec/describe.h"
#include "spec/variables.h"
#include "spec/vnnlib.h"
#include "spec/witness.h"
#include "support/console.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/input_file.h"

namespace harrow::cli {
namespace {

constexpr int kMostFaultsShown = 10;

/// Says why parts of a spec do not hold.
class Explainer {
 public:
  Explainer(const Spec& spec, const Valuation& values) : spec_(spec), values_(values) {}

  /// Empty if the clause holds.
  [[nodiscard]] std::string fault_of_witness(const Clause& clause) const {
    for (const Bound& bound : clause.bounds) {
      if (judge(bound, values_).holds || is_pinned_nearby(bound)) continue;
      const double value = values_.inputs[bound.input];
      return fmt::format("{} is {}, {} {}", variable_name(spec_, /*output=*/false, bound.input), value,
                         value < bound.low ? "below" : "above", value < bound.low ? bound.low : bound.high);
    }
    for (const Comparison& comparison : clause.comparisons) {
      const Judgement judgement = judge(comparison, values_);
      if (!judgement.holds)
        return fmt::format("{} is off by {:.6g}", describe(spec_, comparison), std::abs(judgement.margin));
    }
    for (const Choice& choice : clause.choices) {
      const auto holds = [&](const Clause& alternative) { return judge(alternative, values_).holds; };
      if (std::ranges::any_of(choice.alternatives, holds)) continue;
      if (choice.alternatives.empty()) return "it is never true";
      const auto nearest = std::ranges::max_element(
          choice.alternatives, {}, [&](const Clause& one) { return judge(one, values_).margin; });
      return fmt::format("none of its {} alternatives holds; in the nearest, {}", choice.alternatives.size(),
                         fault_of_witness(*nearest));
    }
    return "";
  }

 private:
  /// One end of an interval that holds no value of the input's type is met together with the other.
  [[nodiscard]] bool is_pinned_nearby(const Bound& end) const {
    const auto whole = std::ranges::lower_bound(spec_.formula.bounds, end.input, {}, &Bound::input);
    return whole != spec_.formula.bounds.end() && whole->input == end.input &&
           (whole->low == end.low || whole->high == end.high) && judge(*whole, values_).holds;
  }

  const Spec& spec_;
  Valuation values_;
};

void print_failures(const std::string& file, const Spec& spec, const Valuation& values) {
  const Explainer explainer(spec, values);
  int failures = 0;
  InputStream stream(file);
  parse_vnnlib([&](std::span<char> buffer) { return stream.read(buffer); }, file,
               [&](size_t line, const Clause& assertion) {
                 const std::string fault = explainer.fault_of_witness(assertion);
                 if (!fault.empty() && ++failures <= kMostFaultsShown)
                   fmt::print("{}: this assertion fails: {}\n", at_line(file, line), fault);
               });
  if (failures > kMostFaultsShown) fmt::print("{} more assertions fail\n", failures - kMostFaultsShown);
}

/// Floating-point values are rounded to the model's type, but no others.
std::string fault_of_witness(const Witness& witness, const Spec& spec, const Model& model) {
  for (std::uint32_t i = 0; i < spec.inputs && witness.fault.empty(); ++i) {
    const ElementType type = model.input_types[i];
    const double value = witness.inputs[i];
    if (is_real(type) || nearest_value(type, value) == value) continue;
    return fmt::format("it gives {} for {}, which is no {}", value, variable_name(spec, /*output=*/false, i),
                       to_string(type));
  }
  return witness.fault;
}

/// A tool that states other outputs than ONNX Runtime's may have run another model.
void print_misstatement(const Spec& spec, std::span<const double> stated, std::span<const double> replayed) {
  for (std::uint32_t i = 0; i < stated.size(); ++i) {
    if (!(std::abs(stated[i] - replayed[i]) > 1e-4 + 1e-3 * std::abs(replayed[i]))) continue;
    fmt::print("note: the witness states {} as {}, and ONNX Runtime gives {}; only the replay counts\n",
               variable_name(spec, /*output=*/true, i), stated[i], replayed[i]);
    return;
  }
}

}  // namespace

int replay_witness(const std::string& model, const std::string& spec_file, const std::string& witness_file,
                   const Options& options) {
  InputCache cache(resolve(options));
  const std::shared_ptr<const Query> query = cache.read_spec(spec_file);
  const Spec& spec = query->spec();
  InputStream stream(witness_file);
  const Witness witness =
      parse_witness([&](std::span<char> buffer) { return stream.read(buffer); }, witness_file, spec);
  return blaming(spec_file, [&] {
    const Oracle oracle(cache.read_model(Instance{.onnx_path = resolve_models({}, model)}.models(), spec));
    if (const std::string fault = fault_of_witness(witness, spec, oracle.model()); !fault.empty()) {
      fmt::print("invalid\n{}: {}\n", witness_file, fault);
      return kExitViolation;
    }
    const std::vector<Tensor> inputs = oracle.inputs_at(witness.inputs);
    const Oracle::Replay replay = oracle.replay(spec, inputs);
    const std::vector<double> outputs = flatten(replay.outputs);
    for (const Notice& remark : remarks_on(spec, oracle.model(), replay.outputs)) console::say(remark);
    fmt::print("{}\n", replay.judgement.holds ? "valid" : "invalid");
    if (!replay.judgement.holds)
      print_failures(spec_file, spec, {flatten(inputs), outputs, oracle.model().input_types});
    print_misstatement(spec, witness.outputs, outputs);
    return replay.judgement.holds ? kExitFinished : kExitViolation;
  });
}

}  // namespace harrow::cli
