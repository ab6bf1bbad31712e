#include "diff/triage/script.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "data/arrays.h"
#include "diff/backends/backend.h"
#include "diff/backends/torch_call.h"
#include "diff/triage/record.h"
#include "support/console.h"
#include "support/input_file.h"
#include "support/installation.h"
#include "support/output_file.h"
#include "support/overloaded.h"

namespace harrow::diff {
namespace {

namespace fs = std::filesystem;

/// The values of a net, as far as the reference gets.
class TracedOperands : public Operands {
 public:
  explicit TracedOperands(const Net& net) : trace(Net{net.opset, net.inputs, net.constants}) {}

  [[nodiscard]] Shape shape(const std::string& name) const override { return trace[name].shape; }
  [[nodiscard]] std::vector<double> values(const std::string& name) const override { return trace[name].at; }

  Trace trace;
};

/// The net as a function `run` of `torch.ops.aten`, its constants and its inputs. Values are numbered, so
/// that none of the user's names enters the script.
std::string torch_function(const Net& net) {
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

void copy_reproducer(const char* name, const fs::path& to) {
  replace_file(to, read_input(python_packages() / "reproducers" / name));
}

void write_scripts(const Finding& finding, const Note& note, const fs::path& folder) {
  const char* script = "show_ort.py";
  if (!note.adapter.empty()) {
    script = "show_adapter.py";
    if (fs::exists(note.adapter)) {
      replace_file(folder / "adapter.py", read_input(note.adapter));
    } else {
      console::line(fmt::format("warning: {} is gone; show.py needs it as {}", note.adapter,
                                (folder / "adapter.py").string()));
    }
  } else if (needs_torch_module(note.backend)) {
    script = "show_torch.py";
    const Net net = net_of(finding);
    for (const Tensor& constant : numbered(net.constants, "constant"))
      replace_file(folder / (constant.name + ".npy"), encode_array(constant));
    replace_file(folder / "network.py", torch_function(net));
  }
  copy_reproducer("finding.py", folder / "finding.py");
  copy_reproducer(script, folder / "show.py");
}

}  // namespace

void export_finding(const Finding& finding, const fs::path& folder) {
  make_folders(folder);
  const Note note = note_of(finding);
  for (const std::vector<Tensor>* tensors : {&finding.inputs, &finding.outputs, &finding.details}) {
    for (const Tensor& tensor : *tensors) {
      if (tensor.name != "note" && tensor.name != "model")
        replace_file(folder / (fs::path(tensor.name).filename() += ".npy"), encode_array(tensor));
    }
  }
  nlohmann::json described = nlohmann::json::parse(text_detail(finding, "note"));
  described["kind"] = finding.kind;
  replace_file(folder / "note.json", described.dump(2) + "\n");
  replace_file(folder / "model.onnx", text_detail(finding, "model"));
  if (finding.kind != kLargest && !BackendChoice{note.backend, note.adapter}.is_engine())
    write_scripts(finding, note, folder);
}

}  // namespace harrow::diff
