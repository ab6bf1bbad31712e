#include "problem/binding.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/ort/replayer.h"
#include "support/text.h"

namespace harrow {
namespace {

template <typename... Args>
[[noreturn]] void mismatch(fmt::format_string<Args...> cause, Args&&... args) {
  throw SpecMismatch(fmt::format(cause, std::forward<Args>(args)...));
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// Axes of size 1 may differ, since they do not change how elements are numbered.
void check_tensor(const Declaration& declared, ElementType type, const Shape& shape,
                  const std::string& model) {
  if (declared.type ? *declared.type != type : !is_real(type)) {
    mismatch("{} is declared as {}, but is {} in {}", declared.name, declared.type_name(), to_string(type),
             model);
  }
  if (squeezed(declared.shape) != squeezed(shape)) {
    mismatch("{} is declared with shape {}, but has {} in {}; is it the right model?", declared.name,
             to_string(declared.shape), to_string(shape), model);
  }
}

Network declared_network(const NetworkDeclaration& declared, const OnnxFile& file) {
  const std::string name = file.path.string();
  if (declared.inputs.size() != file.inputs.size()) {
    mismatch("network {} declares {}, but {} has {} apart from its weights", declared.name,
             count_of(std::ssize(declared.inputs), "input"), name, file.inputs.size());
  }
  Network network{file, file.inputs, {}};
  for (size_t i = 0; i < network.inputs.size(); ++i) {
    Port& port = network.inputs[i];
    const Shape& wanted = declared.inputs[i].shape;
    if (!port.ranked) port.shape = wanted;
    for (size_t axis = 0; axis < port.shape.size(); ++axis) {
      if (port.shape[axis] == Port::kSymbolic)
        port.shape[axis] = wanted.size() == port.shape.size() ? wanted[axis] : 1;
    }
    check_tensor(declared.inputs[i], port.type, port.shape, name);
  }
  for (const Declaration& hidden : declared.hidden) {
    if (!file.has_tensor(hidden.tensor)) {
      mismatch("{} has no tensor {} for {}; name a node's output, not the node", name, excerpt(hidden.tensor),
               hidden.name);
    }
    network.hidden.push_back(hidden.tensor);
  }
  return network;
}

/// The file of each network that is not equal to another.
std::map<std::string, std::filesystem::path> assign_files(const Spec& spec, const ModelFiles& files) {
  std::map<std::string, std::filesystem::path> paths;
  for (const ModelFile& file : files) {
    const auto network = file.network.empty()
                             ? spec.networks.begin()
                             : std::ranges::find(spec.networks, file.network, &NetworkDeclaration::name);
    if (network == spec.networks.end())
      mismatch("a model is given for network {}, which the spec does not declare", excerpt(file.network));
    if (paths.try_emplace(network->source, file.path).first->second != file.path)
      mismatch("two models are given for network {}", network->source);
  }
  for (const NetworkDeclaration& network : spec.networks) {
    if (!paths.contains(network.source)) {
      mismatch("no model is given for network {0}; name each, as in \"[('{0}', 'a.onnx'), ...]\"",
               network.source);
    }
  }
  return paths;
}

}  // namespace

std::string binding_of(const Spec& spec) {
  std::string binding = std::to_string(spec.inputs);
  for (const NetworkDeclaration& network : spec.networks) {
    binding += fmt::format("\n{} {} {}", network.name, network.source, network.isomorphic_to);
    for (const Declaration& input : network.inputs)
      binding += fmt::format(" {}{}", input.type_name(), to_string(input.shape));
    for (const Declaration& hidden : network.hidden) binding += fmt::format(" {:?}", hidden.tensor);
  }
  return binding;
}

Model bind_model(const Spec& spec, const ModelFiles& files,
                 const std::function<OnnxFile(const std::filesystem::path&)>& open) {
  std::vector<Network> networks;
  if (spec.networks.empty()) {
    if (files.size() != 1)
      mismatch("a VNN-LIB 1.0 spec has one network, but {} models are given", files.size());
    networks.push_back(plain_network(open(files[0].path), spec.inputs));
    double inputs = 0;
    for (const Port& port : networks[0].inputs) inputs += static_cast<double>(element_count(port.shape));
    if (inputs != spec.inputs) {
      mismatch("the spec has {}, but {} has {:.0f}; is it the right model?", count_of(spec.inputs, "input"),
               files[0].path.string(), inputs);
    }
    return Model(std::move(networks));
  }
  const std::map<std::string, std::filesystem::path> paths = assign_files(spec, files);
  std::map<std::filesystem::path, OnnxFile> opened;
  for (const NetworkDeclaration& declared : spec.networks) {
    const std::filesystem::path& path = paths.at(declared.source);
    if (!opened.contains(path)) opened.emplace(path, open(path));
    if (!declared.isomorphic_to.empty() &&
        opened.at(path).operators != opened.at(paths.at(declared.isomorphic_to)).operators) {
      mismatch("network {} is declared isomorphic to {}, but {} has other operators", declared.name,
               declared.isomorphic_to, path.string());
    }
    networks.push_back(declared_network(declared, opened.at(path)));
  }
  opened.clear();
  return Model(std::move(networks));
}

void check_outputs(const Spec& spec, const Model& model, std::span<const Tensor> outputs) {
  std::int64_t elements = 0;
  for (const Tensor& output : outputs) elements += element_count(output.shape);
  if (spec.networks.empty() && spec.outputs > elements) {
    mismatch("the spec has {}, but {} has {}; is it the right model?", count_of(spec.outputs, "output"),
             model.name(), elements);
  }
  for (size_t i = 0; i < spec.networks.size(); ++i) {
    const NetworkDeclaration& network = spec.networks[i];
    const OnnxFile& file = model.networks[i].file;
    if (network.outputs.size() != file.outputs) {
      mismatch("network {} declares {}, but {} has {}", network.name,
               count_of(std::ssize(network.outputs), "output"), file.path.string(), file.outputs);
    }
    for (const auto* tensors : {&network.hidden, &network.outputs}) {
      for (const Declaration& declared : *tensors) {
        check_tensor(declared, outputs[0].type, outputs[0].shape, file.path.string());
        outputs = outputs.subspan(1);
      }
    }
  }
}

std::string declarations_of(const Spec& spec) {
  std::string lines;
  std::map<char, size_t> counts;
  const auto list = [&](char letter, const std::vector<Declaration>& tensors) {
    for (const Declaration& tensor : tensors) {
      lines += fmt::format("{} {} {} {}\n", numbered_tensor(letter, counts[letter]++), tensor.name,
                           tensor.type_name(), to_string(tensor.shape));
    }
  };
  for (const NetworkDeclaration& network : spec.networks) {
    list('X', network.inputs);
    list('H', network.hidden);
    list('Y', network.outputs);
  }
  return lines;
}

}  // namespace harrow
