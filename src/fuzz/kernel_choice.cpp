#include "fuzz/kernel_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "stepper/kernel/probe.h"
#include "support/error.h"
#include "support/torch_module.h"

namespace harrow {
namespace {

/// Null if the kernel cannot run on that device.
std::shared_ptr<kernel::Launcher> launcher_for(const Engine& engine, SearchContext& context) {
  const auto [known, is_new] = context.kernel_launchers.try_emplace(engine.on_gpu());
  if (!is_new) return known->second;
  try {
    known->second = std::make_shared<kernel::Launcher>(
        engine.on_gpu() ? torch_module::entries<kernel::Entries>("the chunk kernel").make_device()
                        : kernel::make_host_device(context.pool.size(), kernel::kMostSharedBytes));
  } catch (const MachineError& fault) {
    context.output.notices.push_back(
        Notice::note(fmt::format("running without the chunk kernel: {}", fault.what())));
  }
  return known->second;
}

/// Whether each input whose gradient is far from zero moves the way that the engine says.
bool climbs_as(Engine& engine, kernel::Probe& probe, const Box& box) {
  Random random(0);
  std::vector<float> position(engine.dimensions().inputs);
  std::vector<float> weights(engine.dimensions().outputs);
  std::ranges::generate(position, [&] { return random.uniform(); });
  std::ranges::generate(weights, [&] { return random.normal(); });
  const std::vector<float> point = point_in(box, position);
  const auto gradient_by = [&](Engine& one) {
    std::vector<float> outputs(weights.size());
    std::vector<float> gradient(point.size());
    one.evaluate(
        {.lanes = 1, .inputs = point, .outputs = outputs, .gradients = gradient, .output_weights = weights});
    return gradient;
  };
  const std::vector<float> expected = gradient_by(engine);
  const float least = 0.01F * std::abs(std::ranges::max(expected, {}, [](float g) { return std::abs(g); }));
  return std::ranges::equal(expected, gradient_by(probe), [&](float gradient, float rises) {
    return !(std::abs(gradient) > least) || (gradient > 0) == (rises > 0);
  });
}

/// Empty if there is none.
std::string fault_of(const kernel::Binding& binding, const Ensemble& ensemble, const Box& box) {
  kernel::Probe probe(binding, ensemble.engine().dimensions());
  try {
    if (const double error = ensemble.error_of(probe); !(error <= Ensemble::largest_error(ensemble.model())))
      return fmt::format("is off by {:.2g} from ONNX Runtime", error);
    return climbs_as(ensemble.engine(), probe, box) ? "" : "has other gradients than the engine";
  } catch (const OutOfDeviceMemory&) {
    throw;
  } catch (const MachineError& fault) {
    return fmt::format("failed ({})", fault.what());
  }
}

}  // namespace

bool allows_kernel(const Plan& plan) {
  return plan.strategy.stepper != StrategyRule::Stepper::kTensor && plan.property.ensemble.empty() &&
         !plan.region.on_grid && plan.region.norm == Norm::kLinf && kernel::observes(plan.strategy.criterion);
}

std::optional<kernel::Binding> choose_kernel(const Ensemble& ensemble, const Domain& domain,
                                             const Criterion& criterion, SearchContext& context) {
  using enum StrategyRule::Stepper;
  const StrategyRule::Stepper wish = context.plan.strategy.stepper;
  const Engine& engine = ensemble.engine();
  const bool wanted = !context.plan.stop.shrinking && (wish == kAuto ? engine.on_gpu() : wish == kKernel);
  if (!wanted || !engine.has_gradients() || ensemble.is_wrapped() || domain.hull()->ball ||
      domain.query().spec().formula.task || !kernel::observes(criterion))
    return std::nullopt;
  const Graph graph = ensemble.graph();
  if (!kernel::Network::of(graph, kernel::kMostSharedBytes))
    return std::nullopt;  // before the kernel is compiled
  std::shared_ptr<kernel::Launcher> launcher = launcher_for(engine, context);
  if (!launcher) return std::nullopt;
  std::optional<kernel::Network> network = kernel::Network::of(graph, launcher->device().shared_bytes());
  if (!network) return std::nullopt;
  kernel::Binding binding{std::move(*network), std::move(launcher)};
  const std::string fault = fault_of(binding, ensemble, *domain.query().hull());
  if (fault.empty()) return binding;
  context.output.notices.push_back(Notice::warning(
      ensemble.model().name(),
      fmt::format("the chunk kernel {}; falling back to the stepper of {}", fault, engine.name())));
  return std::nullopt;
}

}  // namespace harrow
