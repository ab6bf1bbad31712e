#include "model/model.h"

#include <algorithm>
#include <cmath>

#include "model/onnx/import.h"
#include "model/onnx/operator.h"
#include "model/rewrite.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/input_file.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

Shape settle_shape(Shape shape, std::int64_t elements) {
  if (shape.size() > 1 && shape[0] == Port::kSymbolic) shape[0] = 1;
  const auto with_size = [&](std::int64_t size) {
    Shape settled = shape;
    std::ranges::replace(settled, Port::kSymbolic, size);
    return settled;
  };
  const auto open = static_cast<double>(std::ranges::count(shape, Port::kSymbolic));
  const double share = static_cast<double>(elements) / static_cast<double>(element_count(with_size(1)));
  const std::int64_t size =
      open == 0 ? 1 : std::max<std::int64_t>(std::llround(std::pow(share, 1 / open)), 1);
  return with_size(element_count(with_size(size)) == elements ? size : 1);
}

}  // namespace

Model::Model(std::vector<Network> parts) : networks(std::move(parts)) {
  for (const Network& network : networks) {
    for (const Port& port : network.inputs) {
      if (element_count(port.shape) > limits::kVariables - input_count()) {
        reject(name(), "the inputs have more elements than the limit of {}", limits::kVariables);
      }
      input_types.insert(input_types.end(), element_count(port.shape), port.type);
    }
  }
  Import lowered = import_networks(networks, input_count());
  for (Network& network : networks) network.file.proto.reset();
  quantization = find_quantization(lowered.graph, lowered.observed);
  obstacle = std::move(lowered.obstacle);
  has_known_sizes = obstacle.empty() && !lowered.has_idle_nodes;
  if (obstacle.empty()) graph = simplify(std::move(lowered.graph));
}

std::string Model::name() const {
  std::string names = networks.at(0).file.path.string();
  for (const Network& network : networks) {
    if (network.file.path != networks[0].file.path) names += " and " + network.file.path.string();
  }
  return names;
}

size_t Model::file_bytes() const {
  size_t total = 0;
  for (const Network& network : networks) total += network.file.bytes->size();
  return total;
}

std::string Model::hash() const {
  ContentHash content;
  for (const Network& network : networks) content.add(*network.file.bytes);
  return content.text();
}

Network plain_network(OnnxFile file, std::int64_t inputs) {
  std::vector<Port> ports = file.inputs;
  for (Port& port : ports) {
    if (!port.ranked) {
      reject(file.path.string(),
             "input {} has no shape; export the model with one, or declare it in a VNN-LIB 2.0 spec",
             excerpt(port.name));
    }
    port.shape = settle_shape(port.shape, ports.size() == 1 ? inputs : 0);
  }
  return {std::move(file), std::move(ports), {}};
}

Model parse_model(std::string bytes, const std::filesystem::path& path) {
  return Model({plain_network(
      {std::move(bytes), path, [](const std::filesystem::path& weights) { return read_input(weights); }})});
}

std::vector<std::string> lowered_operators() {
  std::vector<std::string> names;
  for (const auto& [name, lowering] : operator_table()) names.push_back(name);
  return names;
}

}  // namespace harrow
