#include "diff/reference/trace.h"

#include <algorithm>

#include "support/random.h"

namespace harrow::diff {
namespace {

/// Through more layers, the worst case would allow anything.
constexpr size_t kMostShallowLayers = 12;
/// The rounding of a layer that the fallback computes, in epsilons of its largest result.
constexpr double kFallbackRounding = 32;

const Rules& all_rules() {
  static const Rules rules = [] {
    Rules all;
    for (Rules part :
         {elementwise_rules(), linear_rules(), movement_rules(), reduction_rules(), window_rules()})
      all.merge(part);
    return all;
  }();
  return rules;
}

}  // namespace

Trace::Trace(const Net& net, const Fallback& fallback, std::span<const Tensor> tangents)
    : opset_(net.opset), deep_(net.layers.size() > kMostShallowLayers), has_tangents_(!tangents.empty()) {
  for (const Tensor& input : net.inputs) add(input);
  for (const Tensor& constant : net.constants) add(constant);
  for (size_t i = 0; i < tangents.size(); ++i) values_[net.inputs[i].name].tangent = tangents[i].values();
  for (const Layer& layer : net.layers) add(layer, fallback);
}

void Trace::add(const Tensor& tensor) {
  Value& value = values_[tensor.name] = Value(tensor);
  if (has_tangents_) value.tangent.resize(value.at.size());
}

void Trace::add(const Layer& layer, const Fallback& fallback) {
  try {
    apply(layer, deep_ ? Step::Pass::kDeepForward : Step::Pass::kForward);
  } catch (const Unknown&) {
    if (!fallback) throw;
    ask(layer, fallback);
  }
}

const Value& Trace::operator[](const std::string& name) const {
  const auto found = values_.find(name);
  require(found != values_.end(), "a value is read before it is made");
  return found->second;
}

void Trace::apply(const Layer& layer, Step::Pass pass) {
  std::vector<Value*> operands;
  operands.reserve(layer.operands.size());
  for (const std::string& name : layer.operands) {
    if (!name.empty() && (*this)[name].at.empty()) throw Unknown("an operand is empty");
    operands.push_back(name.empty() ? nullptr : &values_[name]);
  }
  const auto rule = all_rules().find(layer.op);
  if (rule == all_rules().end() || layer.results.size() != 1 || operands.empty() || operands[0] == nullptr ||
      !is_real(operands[0]->type))
    throw Unknown("the reference has no rule for " + layer.op);
  Step step(layer, opset_, std::move(operands), values_[layer.results[0]], pass);
  rule->second(step);
}

/// The error is what the results move by when the operands move by theirs.
void Trace::ask(const Layer& layer, const Fallback& fallback) {
  Net exact{.opset = opset_, .layers = {layer}};
  Net shaken = exact;
  Random random(1);
  for (const std::string& name : layer.operands) {
    if (name.empty() || exact.tensor(name) != nullptr) continue;
    Value value = (*this)[name];
    exact.inputs.push_back(value.tensor(name));
    for (size_t i = 0; i < value.at.size(); ++i)
      value.at[i] += (random.chance(0.5F) ? 1 : -1) * value.error[i];
    shaken.inputs.push_back(value.tensor(name));
  }
  std::ranges::copy_if(layer.results, std::back_inserter(exact.outputs),
                       [](const std::string& name) { return !name.empty(); });
  shaken.outputs = exact.outputs;
  const std::optional<std::vector<Tensor>> results = fallback(exact);
  const std::optional<std::vector<Tensor>> moved = shaken == exact ? results : fallback(shaken);
  if (!results || results->size() != exact.outputs.size())
    throw Unknown("neither the reference nor ONNX Runtime can run " + layer.op);
  for (size_t i = 0; i < results->size(); ++i) {
    Value& value = values_[exact.outputs[i]] = Value((*results)[i]);
    const std::vector<double> others = moved ? moved->at(i).values() : std::vector<double>();
    const double rounding = is_real(value.type) ? kFallbackRounding * Precision(value.type).epsilon : 0;
    double error = others.size() == value.at.size() ? 0 : INFINITY;
    for (size_t j = 0; j < value.at.size() && std::isfinite(error); ++j) {
      const double own = std::abs(others[j] - value.at[j]) + rounding * std::abs(value.at[j]);
      error = std::isfinite(own) ? std::max(error, own) : INFINITY;
    }
    std::ranges::fill(value.error, error);
  }
}

void Trace::backward(std::span<const Layer> layers, const std::map<std::string, std::vector<double>>& seeds,
                     bool leaky) {
  for (auto& [name, value] : values_) {
    const auto seed = seeds.find(name);
    value.adjoint = seed == seeds.end() ? std::vector<double>(value.at.size()) : seed->second;
  }
  for (size_t i = layers.size(); i-- > 0;)
    apply(layers[i], leaky ? Step::Pass::kLeakyBackward : Step::Pass::kBackward);
}

double Trace::largest_derivative() const {
  double largest = 0;
  for (const auto& [name, value] : values_) {
    for (const std::vector<double>* derivatives : {&value.tangent, &value.adjoint}) {
      for (const double derivative : *derivatives)
        largest = std::isnan(derivative) ? largest : std::max(largest, std::abs(derivative));
    }
  }
  return largest;
}

bool Trace::is_finite(const std::string& name) const {
  const Value& value = (*this)[name];
  const double greatest = Precision(value.type).greatest;
  return std::ranges::all_of(value.at, [&](double element) { return std::abs(element) <= greatest; });
}

Net Trace::slice(const Net& net, std::span<const size_t> places) const {
  Net part{.opset = net.opset};
  std::vector<std::string> made;
  for (const size_t place : places) {
    const Layer& layer = part.layers.emplace_back(net.layers[place]);
    for (const std::string& name : layer.operands) {
      if (name.empty() || part.tensor(name) != nullptr || std::ranges::count(made, name) > 0) continue;
      const bool fixed =
          std::ranges::count(net.constants, name, &Tensor::name) > 0 || !is_real((*this)[name].type);
      (fixed && !part.inputs.empty() ? part.constants : part.inputs)
          .push_back(net.tensor(name) != nullptr ? *net.tensor(name) : (*this)[name].tensor(name));
    }
    made.insert(made.end(), layer.results.begin(), layer.results.end());
  }
  part.close();
  return part;
}

}  // namespace harrow::diff
