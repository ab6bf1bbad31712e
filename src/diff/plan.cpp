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

DiffPlan settled(DiffPlan plan, const std::string& subject, int gpu) {
  const bool gradients = subject == "grads";
  if (plan.backends == "auto") {
    plan.backends = gradients ? "reference,torch,simd,torch-engine" : "reference,torch,ort,ort-plain,simd";
    if (gpu >= 0) plan.backends += ",torch-cuda";
  }
  std::vector<std::string> backends = {kReference};
  backends.insert(backends.end(), kBuiltInBackends.begin(), kBuiltInBackends.end());
  for (const ShippedAdapter& adapter : kShippedAdapters) backends.emplace_back(adapter.name);
  plan.backends = checked("--backends", plan.backends, backends);
  if (gpu < 0 && std::ranges::count(split(plan.backends, ','), "torch-cuda") > 0)
    reject("--backends", "torch-cuda needs a GPU, and there is none");

  std::vector<std::string> operators;
  for (const auto& [op, blueprint] : blueprints()) operators.push_back(op);
  if (plan.operators == "auto" && subject == "ops")
    plan.operators = "Conv,MaxPool,AveragePool,Gemm,Relu,Sigmoid,Tanh,Softmax,BatchNormalization";
  if (plan.operators == "auto" || plan.operators == "all")
    plan.operators = fmt::to_string(fmt::join(operators, ","));
  plan.operators = checked("--operators", plan.operators, operators);
  if (plan.types == "auto") plan.types = gradients ? "float32,float64" : "float16,float32,float64";
  plan.types = checked("--types", plan.types, {"float16", "float32", "float64"});
  if (plan.thresholds.size() != 3 || std::ranges::min(plan.thresholds) <= 0)
    reject("--thresholds", "expected three numbers above 0, for L1, L2 and L-infinity");
  return plan;
}

std::vector<BackendChoice> backends_for(const DiffPlan& plan, const std::string& subject, int gpu) {
  std::vector<BackendChoice> choices = chosen_backends(plan, gpu);
  for (BackendChoice& choice : choices) {
    choice = probed(std::move(choice));
    if (choice.is_compiler && subject == "grads")
      reject("harrow diff grads", "{} is a compiler, and those are tested on outputs alone", choice.name);
  }
  // With a compiler, the reference always takes part.
  const bool is_alone = split(plan.backends, ',').size() + plan.adapters.size() < 2;
  if (choices.empty() || (is_alone && !choices[0].is_compiler))
    reject("--backends", "it takes two to differ");
  return choices;
}

std::vector<Instance> rows_for(const DiffPlan& plan, const std::string& subject) {
  std::vector<Instance> rows;
  if (subject == "ops") {
    if (!plan.inputs.empty())
      reject("harrow diff ops", "it takes no files; for a model, use `harrow diff models`");
    for (const std::string& op : split(plan.operators, ',')) rows.push_back({.onnx = op});
  } else if (plan.inputs.empty()) {
    rows.push_back({.onnx = "generated"});
  } else if (std::ranges::all_of(plan.inputs, is_model)) {
    for (const std::filesystem::path& file : plan.inputs)
      rows.push_back({.onnx = file, .onnx_path = identify_input(file)});
  } else {
    if (subject == "grads") reject("harrow diff grads", "it takes .onnx files alone");
    rows = read_instances(plan.inputs);
  }
  for (Instance& row : rows) row.recipe = std::string(kDiffRecipe) + subject;
  return rows;
}

}  // namespace harrow::diff
