#include <fmt/ranges.h>

#include "campaign/rank_resources.h"
#include "cli/arguments.h"
#include "cluster/solo.h"
#include "model/neurons.h"
#include "options/resolve.h"
#include "problem/binding.h"
#include "problem/data_rows.h"
#include "problem/ensemble.h"
#include "problem/input_cache.h"
#include "spec/describe.h"
#include "stepper/kernel/network.h"
#include "support/console.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

void print_network(const Network& network) {
  fmt::print("Model {}\n", network.file.path.string());
  for (const Port& port : network.inputs)
    fmt::print("  input: {} {} {}\n", excerpt(port.name), port.is_text ? "string" : to_string(port.type),
               to_string(port.shape));
  std::vector<std::string> operators;
  operators.reserve(network.file.operators.size());
  for (const auto& [name, count] : network.file.operators)
    operators.push_back(fmt::format("{} x{}", name, count));
  fmt::print("  operators (opset {}): {}\n", network.file.opset, fmt::join(operators, ", "));
}

void print_model(const Ensemble& ensemble) {
  const Model& model = ensemble.model();
  for (const Network& network : model.networks) print_network(network);
  auto tensor = ensemble.outputs().begin();
  for (const Network& network : model.networks) {
    const auto print = [&](const char* kind, const std::string& name) {
      fmt::print("  {}: {} {}, called {}\n", kind, to_string(tensor->type), to_string(tensor->shape),
                 excerpt(name));
      ++tensor;
    };
    for (const std::string& name : network.hidden) print("hidden", name);
    for (const Output& output : network.outputs) print("output", output.name);
  }
  for (size_t code = 0; code < model.strings.size(); ++code)
    fmt::print("  string {}: {}\n", code, excerpt(model.strings[code]));
  if (model.graph) {
    fmt::print("  size: {} multiply-adds, {}\n", abbreviate(model.graph->multiply_adds()),
               count_of(neuron_count(*model.graph), "neuron"));
  }
  fmt::print("  engine: {} ({})\n", ensemble.choice().name, ensemble.choice().reason);
}

/// Every input from 0 to 1.
Spec unit_spec(const Model& model) {
  Spec spec{.inputs = static_cast<std::uint32_t>(model.input_count())};
  for (std::uint32_t input = 0; input < spec.inputs; ++input)
    spec.formula.bounds.push_back({.input = input, .low = 0, .high = 1});
  return spec;
}

int print_reading(const Options& options) {
  validate(options, "inspect");
  Plan plan = resolve(options);
  // Without a radius, there is nothing yet that the columns could be too narrow for.
  plan.source.is_surveyed = lacks_radius(options);
  const Rows rows = rows_of(plan);
  for (const std::string& line : rows.reading) fmt::print("{}\n", console::masked(line));
  std::fflush(stdout);
  for (const Notice& note : rows.notes) console::say(note);
  return kExitFinished;
}

}  // namespace

int inspect_command(const Words& words) {
  const Syntax syntax{
      "inspect",
      {"MODEL [SPEC]", "--model FILE --data PATH [options]"},
      "Shows a model's shapes and operators, the engine that a run would use and why, and a spec in short.\n"
      "With --data, it shows how a run would read that, and checks the reading as a run does.",
      "harrow inspect model.onnx spec.vnnlib",
      0,
      2,
      {{"job", "FILE", "read options from an INI file"}}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  Options options = arguments->resolve();
  if (!options.data.empty() && options.model.empty() && options.inputs.size() == 1)
    options.model = std::exchange(options.inputs, {})[0];
  if (!options.model.empty() || !options.data.empty()) return print_reading(options);
  if (arguments->operands.empty())
    reject("harrow inspect", "an argument is missing; usage: harrow inspect MODEL [SPEC]");
  validate(options, "inspect");
  SoloCluster alone;
  const RankResources resources(alone, resolve(options).resources);
  InputCache cache(resolve(options));
  const Words& files = arguments->operands;
  const auto show = [&](const std::shared_ptr<const Model>& model, const Spec& spec) {
    const Box box = box_of(spec);
    Hardware hardware = resources.hardware();
    hardware.fits_chunk_kernel = kernel::fits;
    Ensemble ensemble(model, box, options.engine, hardware);
    ensemble.verify();
    print_model(ensemble);
    for (const Notice& remark : remarks_on(spec, *model, ensemble.outputs())) console::say(remark);
    check_outputs(spec, *model, ensemble.outputs());
  };
  if (files.size() == 1) {
    const std::shared_ptr<const Model> model = cache.read_model(files[0]);
    show(model, unit_spec(*model));
    return kExitFinished;
  }
  const std::shared_ptr<const Query> query = cache.read_spec(files[1]);
  const ModelFiles models = Instance{.onnx_path = resolve_models({}, files[0])}.models();
  blaming(files[1], [&] { show(cache.read_model(models, query->spec()), query->spec()); });
  fmt::print("Spec {}\n", query->path().string());
  for (const std::string& line : describe(query->spec())) fmt::print("  {}\n", line);
  return kExitFinished;
}

}  // namespace harrow::cli
