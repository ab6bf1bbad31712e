#include "diff/triage/torch_source.h"

#include <fmt/ranges.h>

#include "diff/backends/backend.h"
#include "diff/backends/torch_call.h"
#include "diff/reference/trace.h"
#include "support/overloaded.h"

namespace harrow::diff {
namespace {

/// The values of a net, as far as the reference gets.
class TracedOperands : public Operands {
 public:
  explicit TracedOperands(const Net& net) : trace(Net{net.opset, net.inputs, net.constants}) {}

  [[nodiscard]] Shape shape(const std::string& name) const override { return trace[name].shape; }
  [[nodiscard]] std::vector<double> values(const std::string& name) const override { return trace[name].at; }

  Trace trace;
};

std::string function_of(const Net& net) {
  std::map<std::string, std::string> variables;
  const auto variable = [&](const std::string& name) {
    return variables.try_emplace(name, fmt::format("v{}", variables.size())).first->second;
  };
  const auto list = [&](const auto& items, const auto& name_of) {
    std::string text;
    for (const auto& item : items) text += variable(std::invoke(name_of, item)) + ", ";
    return text;
  };
  std::string text = "def run(aten, " + list(net.constants, &Tensor::name);
  text += list(net.inputs, &Tensor::name) + "):\n";
  TracedOperands operands(net);
  for (const Layer& layer : net.layers) {
    for (const TorchCall& call : torch_calls(layer, net.opset, operands)) {
      std::vector<std::string> arguments;
      arguments.reserve(call.arguments.size());
      for (const TorchCall::Argument& argument : call.arguments) {
        arguments.push_back(
            std::visit(Overloaded{[](std::monostate) { return std::string("None"); },
                                  [](bool truth) { return std::string(truth ? "True" : "False"); },
                                  [](double number) {
                                    return std::isfinite(number) ? fmt::format("{:#}", number)
                                                                 : fmt::format("float('{}')", number);
                                  },
                                  [&](const TorchCall::Named& one) { return variable(one.name); },
                                  [&](const std::vector<TorchCall::Named>& several) {
                                    return "[" + list(several, &TorchCall::Named::name) + "]";
                                  },
                                  [](const auto& plain) { return fmt::format("{}", plain); }},
                       argument));
      }
      // PyTorch takes the last two of these only by name.
      if (call.op == "addmm")
        arguments = {arguments[0], arguments[1], arguments[2], "beta=" + arguments[3],
                     "alpha=" + arguments[4]};
      text +=
          fmt::format("    {} = aten.{}({})\n", variable(call.result), call.op, fmt::join(arguments, ", "));
    }
    if (&layer != &net.layers.back()) operands.trace.add(layer);
  }
  return text + fmt::format("    return ({})\n", list(net.outputs, std::identity()));
}

}  // namespace

std::optional<std::string> torch_source(const Net& net) {
  try {
    return function_of(net);
  } catch (const Skip&) {
    return std::nullopt;
  } catch (const Invalid&) {
    return std::nullopt;
  } catch (const Unknown&) {
    return std::nullopt;
  }
}

}  // namespace harrow::diff
