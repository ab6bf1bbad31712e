#include "diff/plan.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "diff/backends/backend.h"
#include "diff/backends/remote.h"
#include "diff/cases/blueprints.h"
#include "diff/triage/record.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"

namespace harrow::diff {
namespace {

/// `list` in the spelling of `allowed`.
std::string checked(const char* flag, const std::string& list, const std::vector<std::string>& allowed) {
  std::vector<std::string> names = split(list, ',');
  for (std::string& name : names) {
    const auto found =
        std::ranges::find(allowed, lowercase(name), [](const std::string& one) { return lowercase(one); });
    if (found == allowed.end())
      reject(flag, "expected some of {}, found {}", fmt::join(allowed, ", "), excerpt(name));
    name = *found;
  }
  if (names.empty()) reject(flag, "the list is empty");
  return fmt::to_string(fmt::join(names, ","));
}

bool is_model(const std::filesystem::path& file) {
  const std::string name = lowercase(file.filename().string());
  return name.ends_with(".onnx") || name.ends_with(".onnx.gz");
}

}  // namespace

DiffOptions settled(DiffOptions options, const std::string& subject, int gpu) {
  const bool gradients = subject == "grads";
  if (options.backends == "auto") {
    options.backends = gradients ? "reference,torch,simd,torch-engine" : "reference,torch,ort,ort-plain,simd";
    if (gpu >= 0) options.backends += ",torch-cuda";
  }
  std::vector<std::string> backends = {kReference};
  backends.insert(backends.end(), kBuiltInBackends.begin(), kBuiltInBackends.end());
  for (const ShippedAdapter& adapter : kShippedAdapters) backends.emplace_back(adapter.name);
  options.backends = checked("--backends", options.backends, backends);
  if (gpu < 0 && std::ranges::count(split(options.backends, ','), "torch-cuda") > 0)
    reject("--backends", "torch-cuda needs a GPU, and there is none");

  std::vector<std::string> operators;
  for (const auto& [op, blueprint] : blueprints()) operators.push_back(op);
  if (options.operators == "auto" && subject == "ops")
    options.operators = "Conv,MaxPool,AveragePool,Gemm,Relu,Sigmoid,Tanh,Softmax,BatchNormalization";
  if (options.operators == "auto" || options.operators == "all")
    options.operators = fmt::to_string(fmt::join(operators, ","));
  options.operators = checked("--operators", options.operators, operators);
  if (options.types == "auto") options.types = gradients ? "float32,float64" : "float16,float32,float64";
  options.types = checked("--types", options.types, {"float16", "float32", "float64"});
  if (options.thresholds.size() != 3 || std::ranges::min(options.thresholds) <= 0)
    reject("--thresholds", "expected three numbers above 0, for L1, L2 and L-infinity");
  return options;
}

std::vector<BackendChoice> backends_for(const DiffOptions& options, const std::string& subject, int gpu) {
  std::vector<BackendChoice> choices = chosen_backends(options, gpu);
  for (BackendChoice& choice : choices) {
    choice = probed(std::move(choice));
    if (choice.is_compiler && subject == "grads")
      reject("harrow diff grads", "{} is a compiler, and those are tested on outputs alone", choice.name);
  }
  // With a compiler, the reference always takes part.
  const bool is_alone = split(options.backends, ',').size() + options.adapters.size() < 2;
  if (choices.empty() || (is_alone && !choices[0].is_compiler))
    reject("--backends", "it takes two to differ");
  return choices;
}

std::vector<Instance> rows_for(const DiffOptions& options, const std::string& subject) {
  std::vector<Instance> rows;
  if (subject == "ops") {
    if (!options.inputs.empty())
      reject("harrow diff ops", "it takes no files; for a model, use `harrow diff models`");
    for (const std::string& op : split(options.operators, ',')) rows.push_back({.onnx = op});
  } else if (options.inputs.empty()) {
    rows.push_back({.onnx = "generated"});
  } else if (std::ranges::all_of(options.inputs, is_model)) {
    for (const std::filesystem::path& file : options.inputs)
      rows.push_back({.onnx = file, .onnx_path = identify_input(file)});
  } else {
    if (subject == "grads") reject("harrow diff grads", "it takes .onnx files alone");
    rows = read_instances(options.inputs);
  }
  for (Instance& row : rows) row.recipe = std::string(kDiffRecipe) + subject;
  return rows;
}

}  // namespace harrow::diff
