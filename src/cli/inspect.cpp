#include <fmt/ranges.h>

#include "api/station.h"
#include "cli/arguments.h"
#include "cluster/solo.h"
#include "engine/ort/replayer.h"
#include "fuzz/library.h"
#include "model/neurons.h"
#include "spec/describe.h"
#include "support/exit_status.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

/// Returns the number of outputs.
size_t print_model(const Model& model, const EngineChoice& choice) {
  const Replayer replayer(model);  // also shows that findings could be confirmed
  const std::vector<Tensor> outputs =
      replayer.run(replayer.shape_inputs(std::vector<double>(model.input_count(), 0)));
  fmt::print("Model {}\n", model.path.string());
  for (const Port& port : model.inputs)
    fmt::print("  input: {} {} {}\n", excerpt(port.name), to_string(port.type), to_string(port.shape));
  for (const Tensor& output : outputs)
    fmt::print("  output: {} {}\n", to_string(output.type), to_string(output.shape));
  std::vector<std::string> operators;
  operators.reserve(model.operators.size());
  for (const auto& [name, count] : model.operators) operators.push_back(fmt::format("{} x{}", name, count));
  fmt::print("  operators (opset {}): {}\n", model.opset, fmt::join(operators, ", "));
  if (model.graph) {
    fmt::print("  size: {} multiply-adds, {}\n", abbreviate(model.graph->multiply_adds()),
               count_of(neuron_count(*model.graph), "neuron"));
  }
  fmt::print("  engine: {} ({})\n", choice.name, choice.reason);
  return flatten(outputs).size();
}

}  // namespace

int inspect_command(const Words& words) {
  const Syntax syntax{
      "inspect",
      {"MODEL [SPEC]"},
      "Shows a model's shapes and operators, the engine that a run would use and why, and a spec in short.",
      "harrow inspect examples/digits/digits.onnx examples/digits/specs/image0_eps0.02.vnnlib",
      1,
      2,
      {flag_of_option("engine"), flag_of_option("device")}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  Options options;
  arguments->apply_to(options);
  SoloCluster alone;
  const Station station(alone, options);
  Library library;
  const std::shared_ptr<const Model> model = library.read_model(arguments->operands[0]);
  const size_t outputs = print_model(*model, choose_engine(options.engine, *model, station.hardware()));
  if (arguments->operands.size() == 1) return kExitFinished;

  const std::shared_ptr<const SpecPlan> plan = library.read_spec(arguments->operands[1]);
  fmt::print("Spec {}\n", plan->path().string());
  for (const std::string& line : describe(plan->spec())) fmt::print("  {}\n", line);
  plan->check_fit(model->path, model->input_count(), outputs);
  return kExitFinished;
}

}  // namespace harrow::cli
