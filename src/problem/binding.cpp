#include "problem/binding.h"

#include <fmt/ranges.h>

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

/// The ports that a network's declarations stand for, by name if it has that, or else by position. Those with
/// an initializer may all be declared, or none.
std::vector<Port> declared_ports(const NetworkDeclaration& declared, const OnnxFile& file,
                                 const Wiring& wiring) {
  const size_t count = declared.inputs.size() + declared.initialized.size();
  const std::vector<Port> searched = searched_inputs(file, wiring);
  if (count != searched.size() && count != file.listed_inputs.size()) {
    mismatch("network {} declares {}, but {} has {} apart from its weights", declared.name,
             count_of(static_cast<std::int64_t>(count), "input"), file.path.string(), searched.size());
  }
  const std::vector<Port>& ports = count == searched.size() ? searched : file.listed_inputs;
  for (const Declaration& input : declared.initialized) {
    if (!ports[input.position].has_initializer && !wiring.held.contains(ports[input.position].name))
      mismatch("{} has no bounds, and {} has no initializer for it; bound each of its elements", input.name,
               file.path.string());
  }
  std::vector<Port> used;
  for (const Declaration& input : declared.inputs) {
    const auto named = std::ranges::find(ports, input.tensor, &Port::name);
    used.push_back(named != ports.end() && !input.tensor.empty() ? *named : ports[input.position]);
    if (std::ranges::count(used, used.back().name, &Port::name) > 1)
      mismatch("two declarations stand for input {} of {}", excerpt(used.back().name), file.path.string());
  }
  return used;
}

void choose_outputs(const NetworkDeclaration& declared, Wiring wiring, Network& network) {
  std::int64_t variables = 0;
  std::vector<std::string> named;
  for (const Declaration& output : declared.outputs) {
    variables += element_count(output.shape);
    if (!output.tensor.empty()) named.push_back(output.tensor);
  }
  if (named.size() == declared.outputs.size()) wiring.outputs = named;
  network.choose_outputs(wiring, variables);
  const std::vector<Output>& all = network.file.outputs;
  if (wiring.outputs.empty() && declared.outputs.size() == all.size() &&
      std::ranges::all_of(all, [](const Output& one) { return one.type.has_value(); })) {
    network.outputs = all;
    network.outputs_are_guessed = false;
  }
}

Network declared_network(const NetworkDeclaration& declared, const OnnxFile& file, const Wiring& wiring) {
  const std::string name = file.path.string();
  Network network{.file = file,
                  .inputs = declared_ports(declared, file, wiring),
                  .shares_inputs = declared.shares_inputs};
  const std::int64_t batch = fixed_batch(network.inputs);
  if (batch > 1 && declared.inputs[0].shape.size() == network.inputs[0].shape.size() &&
      declared.inputs[0].shape[0] == 1)
    network.batch = batch;
  for (size_t i = 0; i < network.inputs.size(); ++i) {
    Port& port = network.inputs[i];
    const Shape& wanted = declared.inputs[i].shape;
    if (!port.ranked) port.shape = wanted;
    if (network.batch > 1) port.shape[0] = 1;
    for (size_t axis = 0; axis < port.shape.size(); ++axis) {
      if (port.shape[axis] == Port::kSymbolic)
        port.shape[axis] = wanted.size() == port.shape.size() ? wanted[axis] : 1;
    }
    check_tensor(declared.inputs[i], port.type, port.shape, name);
  }
  network.hold(wiring);
  choose_outputs(declared, wiring, network);
  for (const Declaration& hidden : declared.hidden) {
    if (!file.has_tensor(hidden.tensor)) {
      mismatch("{} has no tensor {} for {}; name a node's output, not the node", name, excerpt(hidden.tensor),
               hidden.name);
    }
    network.hidden.push_back(hidden.tensor);
  }
  return network;
}

/// Of `wiring`, what suits a model that is compared with the one that it was given for.
Wiring wiring_for(const OnnxFile& file, Wiring wiring) {
  std::erase_if(wiring.held, [&](const auto& held) {
    return std::ranges::count(file.listed_inputs, held.first, &Port::name) == 0;
  });
  const auto is_there = [&](const std::string& name) {
    return std::ranges::count(file.outputs, name, &Output::name) > 0;
  };
  if (!std::ranges::all_of(wiring.outputs, is_there)) wiring.outputs.clear();
  return wiring;
}

/// Inputs of the same names go in the same order, and strings have the same numbers.
OnnxFile aligned(OnnxFile file, const Model& like) {
  const std::vector<Port>& order = like.networks[0].file.inputs;
  const auto place = [&](const Port& port) {
    return std::ranges::find(order, port.name, &Port::name) - order.begin();
  };
  if (std::ranges::is_permutation(file.inputs, order, {}, &Port::name, &Port::name))
    std::ranges::sort(file.inputs, {}, place);
  if (!like.strings.empty()) {
    file.strings.insert(file.strings.begin(), Model::kOtherString);
    file.strings.insert(file.strings.begin(), like.strings.begin(), like.strings.end());
  }
  return file;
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
  std::string binding = fmt::format("{} {} {} {} {} {}", spec.inputs, spec.outputs, spec.whole_inputs,
                                    spec.heeds_labels, spec.has_gaps, spec.use.shape);
  for (const NetworkDeclaration& network : spec.networks) {
    binding += fmt::format("\n{} {} {}", network.name, network.source, network.isomorphic_to) +
               (network.shares_inputs ? "=" : "");
    for (const Declaration& input : network.inputs)
      binding +=
          fmt::format(" {}{}{}{:?}", input.position, input.type_name(), to_string(input.shape), input.tensor);
    for (const auto* tensors : {&network.hidden, &network.outputs}) {
      for (const Declaration& tensor : *tensors) binding += fmt::format(" {:?}", tensor.tensor);
      binding += ';';
    }
  }
  return binding;
}

Network network_for(const Spec& spec, OnnxFile file, Wiring wiring) {
  wiring.shape = spec.use.shape;
  wiring.standardizes = spec.use.standardizes;
  if (!spec.use.outputs.empty()) wiring.outputs = spec.use.outputs;
  Network network = plain_network(std::move(file), spec.inputs, spec.outputs, wiring);
  if (spec.heeds_labels) network.heed_label();
  return network;
}

Model bind_model(const Spec& spec, const ModelFiles& files, const Wiring& wiring,
                 const std::function<OnnxFile(const std::filesystem::path&)>& open, const Model* like) {
  const auto read = [&](const std::filesystem::path& path) {
    return like != nullptr ? aligned(open(path), *like) : open(path);
  };
  std::vector<Network> networks;
  const auto own_wiring = [&](const OnnxFile& file) {
    return like == nullptr && networks.empty() ? wiring : wiring_for(file, wiring);
  };
  if (spec.networks.empty()) {
    if (files.size() != 1)
      mismatch("a VNN-LIB 1.0 spec has one network, but {} models are given", files.size());
    OnnxFile file = read(files[0].path);
    const Wiring own = own_wiring(file);
    networks.push_back(network_for(spec, std::move(file), own));
    double inputs = 0;
    for (const Port& port : networks[0].inputs) inputs += static_cast<double>(element_count(port.shape));
    if (inputs != spec.inputs) {
      mismatch(
          "the spec has {}, but {} has {:.0f}; is it the right model?{}", count_of(spec.inputs, "input"),
          files[0].path.string(), inputs,
          networks[0].inputs.size() > 1 ? " --hold NAME=NUMBER fixes an input that the spec leaves out" : "");
    }
    return Model(std::move(networks), spec.whole_inputs, spec.has_gaps);
  }
  const std::map<std::string, std::filesystem::path> paths = assign_files(spec, files);
  std::map<std::filesystem::path, OnnxFile> opened;
  for (const NetworkDeclaration& declared : spec.networks) {
    const std::filesystem::path& path = paths.at(declared.source);
    if (!opened.contains(path)) opened.emplace(path, read(path));
    if (!declared.isomorphic_to.empty() &&
        opened.at(path).operators != opened.at(paths.at(declared.isomorphic_to)).operators) {
      mismatch("network {} is declared isomorphic to {}, but {} has other operators", declared.name,
               declared.isomorphic_to, path.string());
    }
    networks.push_back(declared_network(declared, opened.at(path), own_wiring(opened.at(path))));
    if (spec.heeds_labels) networks.back().heed_label();
    networks.back().standardizes = spec.use.standardizes;
  }
  opened.clear();
  return Model(std::move(networks), spec.whole_inputs, spec.has_gaps);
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
    if (network.outputs.size() != model.networks[i].outputs.size()) {
      mismatch("network {} declares {}, but {} has {}", network.name,
               count_of(std::ssize(network.outputs), "output"), file.path.string(), file.outputs.size());
    }
    for (const auto* tensors : {&network.hidden, &network.outputs}) {
      for (const Declaration& declared : *tensors) {
        check_tensor(declared, outputs[0].type, outputs[0].shape, file.path.string());
        outputs = outputs.subspan(1);
      }
    }
  }
}

std::vector<Notice> remarks_on(const Spec& spec, const Model& model, std::span<const Tensor> outputs) {
  std::vector<Notice> remarks;
  const auto add = [&](const Network& network, const std::string& text) {
    const Notice remark = Notice::note(network.file.path.string(), text);
    if (std::ranges::count(remarks, remark) == 0) remarks.push_back(remark);
  };
  const std::int64_t elements = std::ssize(flatten(outputs));
  for (const Network& network : model.networks) {
    if (!network.file.conversion.empty())
      add(network, fmt::format("it is {}, and findings are confirmed on that", network.file.conversion));
    if (network.batch > 1)
      add(network, fmt::format("it takes a batch of {}, and is given copies of one sample", network.batch));
    std::vector<std::string> read;
    std::vector<std::string> unread;
    for (const Output& output : network.file.outputs) {
      if (output.name == network.label) continue;
      (std::ranges::count(network.outputs, output.name, &Output::name) > 0 ? read : unread)
          .push_back(excerpt(output.name));
    }
    const bool is_part = spec.outputs > 0 && spec.outputs < elements;
    const bool is_mixed = read.size() > 1 && std::ranges::any_of(network.outputs, &Output::has_scores) &&
                          !std::ranges::all_of(network.outputs, &Output::has_scores);
    if (spec.outputs == 0 || (!is_part && (!network.outputs_are_guessed || (unread.empty() && !is_mixed))))
      continue;
    add(network,
        fmt::format("the spec's outputs are {}{}{}{}",
                    is_part ? fmt::format("the first {} of the {} values of ", spec.outputs, elements) : "",
                    fmt::join(read, " and then "),
                    unread.empty() ? "" : fmt::format(", not {}", fmt::join(unread, " or ")),
                    network.file.outputs.size() > 1 ? "; --outputs chooses others" : ""));
  }
  return remarks;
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
    if (network.shares_inputs) counts['X'] = 0;
    list('X', network.inputs);
    list('H', network.hidden);
    list('Y', network.outputs);
  }
  return lines;
}

}  // namespace harrow
