#include "model/network.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <span>

#include "model/text_input.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

template <typename Named>
std::string names_of(const std::vector<Named>& all) {
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const Named& one : all) names.push_back(excerpt(one.name));
  return fmt::to_string(fmt::join(names, ", "));
}

std::vector<Port> with_size(std::vector<Port> ports, std::int64_t size) {
  for (Port& port : ports) {
    if (port.shape.size() > 1 && port.shape[0] == Port::kSymbolic) port.shape[0] = 1;
    std::ranges::replace(port.shape, Port::kSymbolic, size);
  }
  return ports;
}

double elements_of(const std::vector<Port>& ports) {
  double elements = 0;
  for (const Port& port : ports) elements += static_cast<double>(element_count(port.shape));
  return elements;
}

/// With one number for all open sizes, so that they have `elements` in all. Nothing if none does that.
std::optional<std::vector<Port>> settled(const std::vector<Port>& ports, std::int64_t elements) {
  std::int64_t low = 1;
  for (std::int64_t high = limits::kVariables; low < high;) {
    const std::int64_t middle = (low + high) / 2;
    elements_of(with_size(ports, middle)) < static_cast<double>(elements) ? low = middle + 1 : high = middle;
  }
  std::vector<Port> sized = with_size(ports, low);
  return elements_of(sized) == static_cast<double>(elements) ? std::optional(std::move(sized)) : std::nullopt;
}

/// The first of `outputs` that have `elements` together; none if no such run ends there.
std::vector<Output> run_of(std::span<const Output> outputs, std::int64_t elements, std::int64_t batch) {
  for (size_t count = 1; count <= outputs.size() && outputs[count - 1].size && elements > 0; ++count) {
    const std::int64_t size = outputs[count - 1].size.value_or(0);
    elements -= size % batch == 0 ? size / batch : size;
    if (elements == 0) return {outputs.begin(), outputs.begin() + static_cast<std::ptrdiff_t>(count)};
  }
  return {};
}

/// One tensor of scores; else whole tensors from the first on, or from later scores on; else a part of the
/// scores.
std::vector<Output> likeliest(std::vector<Output> outputs, std::int64_t variables, std::int64_t batch) {
  for (const Output& one : outputs) {
    if (one.has_scores() && !one.is_random && !run_of({&one, 1}, variables, batch).empty()) return {one};
  }
  if (std::vector<Output> run = run_of(outputs, variables, batch); !run.empty()) return run;
  for (size_t first = 1; first < outputs.size(); ++first) {
    std::vector<Output> run = run_of(std::span(outputs).subspan(first), variables, batch);
    if (!run.empty() && run[0].has_scores()) return run;
  }
  const bool starts_with_label =
      outputs.size() > 1 && !outputs[0].has_scores() && outputs[0].size.value_or(1) <= batch;
  if (starts_with_label && outputs[1].has_scores()) outputs.erase(outputs.begin());
  const auto random = std::ranges::find_if(outputs, &Output::is_random);
  if (random != outputs.begin()) outputs.erase(random, outputs.end());
  if (outputs[0].size.value_or(0) / batch > variables) outputs.resize(1);
  return outputs;
}

}  // namespace

Wiring Wiring::parse(const std::string& outputs, const std::string& held, bool nnet_scaling) {
  Wiring wiring{split(outputs, ','), {}, nnet_scaling};
  for (const std::string& entry : split(held, ',')) {
    const size_t equals = entry.rfind('=');
    const std::optional<double> value = parse_number(trim(std::string_view(entry).substr(equals + 1)));
    if (equals == std::string::npos || !value)
      throw InputError(
          fmt::format("expected NAME=NUMBER, such as attention_mask=1, found {}", excerpt(entry)));
    wiring.held[std::string(trim(std::string_view(entry).substr(0, equals)))] = *value;
  }
  return wiring;
}

void Network::heed_label() {
  const auto own = std::ranges::find_if(file.outputs, [&](const Output& output) {
    return output.is_label && output.size.value_or(1) <= batch && (output.type || !file.classes.empty());
  });
  if (own != file.outputs.end()) label = own->name;
}

void Network::hold(const Wiring& wiring) {
  for (const Port& port : file.listed_inputs) {
    if (!wiring.held.contains(port.name)) continue;
    if (element_count(held_shape(port.shape, inputs.at(0).shape)) > limits::kVariables)
      reject(file.path.string(), "input {} has more elements than the limit of {}", excerpt(port.name),
             limits::kVariables);
    held.emplace_back(port, wiring.held.at(port.name));
  }
}

void Network::choose_outputs(const Wiring& wiring, std::int64_t variables) {
  std::vector<Output> numeric;
  std::ranges::copy_if(file.outputs, std::back_inserter(numeric),
                       [](const Output& one) { return one.type.has_value(); });
  if (numeric.empty())
    reject(file.path.string(),
           "no output has a type that a spec can describe; see `harrow supports --onnx-element-types`");
  outputs_are_guessed = wiring.outputs.empty();
  outputs.clear();
  if (outputs_are_guessed) outputs = variables == 0 ? numeric : likeliest(numeric, variables, batch);
  if (variables == 0 && !std::ranges::all_of(outputs, &Output::is_random))
    std::erase_if(outputs, std::mem_fn(&Output::is_random));
  for (const std::string& name : wiring.outputs) {
    const auto named = std::ranges::find(numeric, name, &Output::name);
    if (named == numeric.end())
      reject(file.path.string(), "--outputs names {}, but its outputs of numbers are {}", excerpt(name),
             names_of(numeric));
    outputs.push_back(*named);
  }
}

Shape held_shape(Shape shape, const Shape& first) {
  const size_t channels = first.size() == 4 && shape.size() == 3 && first[1] <= 3 ? 1 : 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const size_t theirs = axis == 0 ? 0 : axis + channels;
    if (shape[axis] == Port::kSymbolic) shape[axis] = theirs < first.size() ? first[theirs] : 1;
  }
  return shape;
}

std::vector<Port> searched_inputs(const OnnxFile& file, const Wiring& wiring) {
  for (const auto& [name, value] : wiring.held) {
    if (std::ranges::count(file.listed_inputs, name, &Port::name) == 0)
      reject(file.path.string(), "--hold names {}, but its inputs are {}", excerpt(name),
             names_of(file.inputs));
  }
  std::vector<Port> ports = file.inputs;
  std::erase_if(ports, [&](const Port& port) { return wiring.held.contains(port.name); });
  if (ports.empty()) reject(file.path.string(), "--hold leaves it no input to search");
  return ports;
}

std::int64_t fixed_batch(const std::vector<Port>& ports) {
  const auto has_it = [&](const Port& port) {
    return port.shape.size() > 1 && port.shape[0] == ports[0].shape[0];
  };
  return std::ranges::all_of(ports, has_it) ? std::max<std::int64_t>(ports.at(0).shape[0], 1) : 1;
}

Network plain_network(OnnxFile file, std::int64_t inputs, std::int64_t outputs, const Wiring& wiring) {
  const std::vector<Port> ports = searched_inputs(file, wiring);
  if (const auto open = std::ranges::find(ports, false, &Port::ranked); open != ports.end()) {
    reject(file.path.string(),
           "input {} has no shape; export the model with one, or declare it in a VNN-LIB 2.0 spec",
           excerpt(open->name));
  }
  Network network{.file = std::move(file), .inputs = with_size(ports, 1)};
  std::vector<Port> single = ports;
  const std::int64_t batch = fixed_batch(ports);
  for (size_t i = 0; i < single.size() && batch > 1; ++i) single[i].shape[0] = 1;
  network.standardizes = wiring.standardizes;
  if (wiring.tokenizer) {
    network.text = std::make_shared<const TextInput>(wiring.tokenizer, network.file);
    network.inputs = {{"text", ElementType::kInt32, {std::max<std::int64_t>(inputs, 1)}}};
  } else if (!wiring.shape.empty()) {
    network.inputs[0].shape = wiring.shape;
    network.batch = batch;
  } else if (auto whole = settled(ports, inputs)) {
    network.inputs = std::move(*whole);
  } else if (auto sample = settled(single, inputs)) {
    network.inputs = std::move(*sample);
    network.batch = batch;
  } else if (auto with_weights = settled(network.file.listed_inputs, inputs);
             with_weights && wiring.held.empty()) {
    network.inputs = std::move(*with_weights);
  }
  network.hold(wiring);
  network.choose_outputs(wiring, outputs);
  return network;
}

}  // namespace harrow
