#include <algorithm>

#include "diff/cases/generator.h"
#include "diff/cases/steering.h"
#include "diff/source.h"
#include "support/text.h"

namespace harrow::diff {
namespace {

/// For gradients, this share of the nets has one layer.
constexpr float kSingleShare = 0.3F;

class GeneratedSource : public Source {
 public:
  GeneratedSource(const DiffPlan& plan, bool gradients)
      : operators_(chosen_operators(plan)),
        types_(chosen_types(plan)),
        generator_(operators_),
        gradients_(gradients) {}

  void advance(Triage& triage, Tally& tally) override {
    Random& random = triage.random;
    const ElementType type = types_[random.below(types_.size())];
    Net net = gradients_ && random.chance(kSingleShare)
                  ? single_layer(operators_[random.below(operators_.size())], type, random)
                  : generator_.next(type, random);
    steer_to_finite(net, random);
    if (gradients_) {
      for (const Mode mode : {Mode::kReverse, Mode::kForward}) triage.examine(net, mode, "generate", tally);
      return;
    }
    const Verdict verdict = triage.examine(net, Mode::kOutputs, "generate", tally);
    const bool valid = verdict.expectation && (verdict.accepted || triage.backends.has_only_compilers());
    const auto is_finite = [&](const std::string& name) {
      return verdict.expectation->trace.is_finite(name);
    };
    ++triage.counts["generated"];
    triage.counts["generated and valid"] += valid ? 1 : 0;
    triage.counts["generated, valid and finite"] +=
        valid && std::ranges::all_of(net.outputs, is_finite) ? 1 : 0;
  }

 private:
  std::vector<std::string> operators_;
  std::vector<ElementType> types_;
  Generator generator_;
  bool gradients_;
};

}  // namespace

std::unique_ptr<Source> make_generated_source(const DiffPlan& plan, bool gradients) {
  return std::make_unique<GeneratedSource>(plan, gradients);
}

std::vector<std::string> chosen_operators(const DiffPlan& plan) {
  return split(plan.operators, ',');
}

std::vector<ElementType> chosen_types(const DiffPlan& plan) {
  std::vector<ElementType> types;
  for (const std::string& name : split(plan.types, ',')) types.push_back(type_named(name).value());
  return types;
}

}  // namespace harrow::diff
