#include "diff/reference/expectation.h"

#include <algorithm>

#include "support/random.h"

namespace harrow::diff {
namespace {

constexpr int kNeighbours = 5;
/// Of each input's size, or of 1.
constexpr double kNeighbourhood = 1e-4;
constexpr double kDifferenceStep = 1e-6;

std::vector<Tensor> directions_like(std::vector<Tensor> tensors) {
  Random random(1);
  for (Tensor& tensor : tensors) {
    std::vector<double> values(element_count(tensor.shape));
    std::ranges::generate(values, [&] {
      return (random.chance(0.5F) ? 1 : -1) * static_cast<double>(4 + random.below(5)) / 8;
    });
    fill(tensor, values);
  }
  return tensors;
}

std::vector<Value> derivatives_of(const Net& net, Mode mode, std::span<const Tensor> directions,
                                  Trace& trace) {
  std::vector<Value> derivatives;
  if (mode == Mode::kForward) {
    for (const std::string& name : net.outputs)
      derivatives.emplace_back(trace[name]).at = trace[name].tangent;
    return derivatives;
  }
  std::map<std::string, std::vector<double>> seeds;
  for (const Tensor& weights : directions) seeds[weights.name] = weights.values();
  trace.backward(net.layers, seeds);
  for (const Tensor& input : net.inputs)
    derivatives.emplace_back(trace[input.name]).at = trace[input.name].adjoint;
  return derivatives;
}

/// In float64, with each input moved by `size` times its entry in `steps`.
Net moved(Net net, std::span<const Tensor> steps, double size, bool relative) {
  net.retype(ElementType::kFloat64);
  for (size_t i = 0; i < steps.size(); ++i) {
    std::vector<double> values = net.inputs[i].values();
    std::ranges::transform(values, steps[i].values(), values.begin(), [&](double value, double step) {
      return value + size * step * (relative ? std::max(std::abs(value), 1.0) : 1);
    });
    fill(net.inputs[i], values);
  }
  return net;
}

/// Compares central differences along the tangents with forward mode.
bool agrees_with_differences(const Net& net, double allowed) {
  const std::vector<Tensor> tangents = directions_like(net.inputs);
  const Trace centre(net, {}, tangents);
  const Trace ahead(moved(net, tangents, kDifferenceStep, /*relative=*/false));
  const Trace behind(moved(net, tangents, -kDifferenceStep, /*relative=*/false));
  return std::ranges::all_of(net.outputs, [&](const std::string& name) {
    for (size_t i = 0; i < centre[name].at.size(); ++i) {
      const double slope = centre[name].tangent[i];
      if (!(std::abs((ahead[name].at[i] - behind[name].at[i]) / (2 * kDifferenceStep) - slope) <=
            allowed * (1 + std::abs(slope))))
        return false;
    }
    return true;
  });
}

}  // namespace

Expectation::Expectation(const Net& net, Mode mode, const Fallback& fallback)
    : trace(net, mode == Mode::kOutputs ? fallback : Fallback(),
            mode == Mode::kForward ? directions_like(net.inputs) : std::vector<Tensor>()) {
  for (const std::string& name : net.outputs) {
    outputs.push_back(trace[name].tensor(name));
    answer.push_back(trace[name]);
  }
  if (mode == Mode::kOutputs) return;
  for (const Layer& layer : net.layers) {
    const Value& value = trace[layer.results[0]];
    // A tangent of 0 times such a slope may be 0 or NaN.
    const bool open_exponent =
        layer.op == "Pow" && std::ranges::count(net.constants, layer.operands[1], &Tensor::name) == 0;
    if (value.steep || (open_exponent && std::ranges::min(trace[layer.operands[0]].at) <= 0))
      throw Unknown("a slope is not finite");
    for (size_t i = 0; i < value.at.size(); ++i) {
      if (!(value.error[i] <= kNeighbourhood * std::max(std::abs(value.at[i]), 1.0)))
        throw Unknown("a value is too uncertain for gradients");
    }
  }
  directions = directions_like(mode == Mode::kForward ? net.inputs : outputs);
  answer = derivatives_of(net, mode, directions, trace);
  // A gradient's rounding follows that of the largest one that it may have cancelled from.
  const double precision = std::sqrt(Precision(net.type()).epsilon) / 4;
  const double largest = trace.largest_derivative();
  for (Value& value : answer) {
    for (size_t i = 0; i < value.at.size(); ++i) {
      if (!(std::abs(value.at[i]) < Precision(net.type()).greatest))
        throw Unknown("a gradient is not finite");
      value.error[i] = precision * (std::abs(value.at[i]) + largest / 8);
    }
  }
}

bool is_smooth(const Net& net, Mode mode, const Expectation& expectation) {
  constexpr double kAllowed = 1e-2;
  if (!agrees_with_differences(net, kAllowed)) return false;
  Random random(2);
  for (int neighbour = 0; neighbour < kNeighbours; ++neighbour) {
    std::vector<Tensor> steps = net.inputs;
    for (Tensor& step : steps) {
      std::vector<double> values(element_count(step.shape));
      std::ranges::generate(values, [&] { return random.uniform(-1, 1); });
      fill(step, values);
    }
    for (const double side : {kNeighbourhood, -kNeighbourhood}) {
      const Net near = moved(net, steps, side, /*relative=*/true);
      Trace trace(near, {}, mode == Mode::kForward ? expectation.directions : std::vector<Tensor>());
      const std::vector<Value> there = derivatives_of(near, mode, expectation.directions, trace);
      for (size_t k = 0; k < there.size(); ++k) {
        const Value& here = expectation.answer[k];
        for (size_t i = 0; i < here.at.size(); ++i) {
          if (!(std::abs(there[k].at[i] - here.at[i]) <=
                kAllowed * std::abs(here.at[i]) + here.error[i] + kNeighbourhood))
            return false;
        }
      }
    }
  }
  return true;
}

}  // namespace harrow::diff
