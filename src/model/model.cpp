#include "model/model.h"

#include <algorithm>
#include <set>

#include "model/forest.h"
#include "model/onnx/import.h"
#include "model/onnx/operator.h"
#include "model/rewrite.h"
#include "model/wrapping.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/input_file.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

std::vector<std::string> strings_of(std::span<const Network> networks) {
  std::vector<std::string> strings;
  std::set<std::string_view> seen;
  for (const Network& network : networks) {
    const bool follows = !strings.empty() && network.file.strings != networks[0].file.strings;
    if (follows && seen.insert(Model::kOtherString).second) strings.emplace_back(Model::kOtherString);
    std::ranges::copy_if(network.file.strings, std::back_inserter(strings),
                         [&](const std::string& text) { return seen.insert(text).second; });
  }
  return strings;
}

bool quantizes(const Network& network) {
  return std::ranges::any_of(network.file.operators, [](const auto& entry) {
    return entry.first.find("Quantize") != std::string::npos || entry.first.starts_with("QLinear");
  });
}

}  // namespace

Model::Model(std::vector<Network> parts, std::span<const std::uint32_t> whole, bool gaps)
    : networks(std::move(parts)),
      strings(strings_of(networks)),
      is_quantized(std::ranges::any_of(networks, quantizes)) {
  for (const Network& network : networks) {
    for (const Port& port : network.shares_inputs ? std::span<const Port>() : network.inputs) {
      if (element_count(port.shape) > (limits::kVariables - input_count()) ||
          element_count(port.shape) > limits::kElements / network.batch) {
        reject(name(), "the inputs have more elements than the limit of {}", limits::kVariables);
      }
      input_types.insert(input_types.end(), element_count(port.shape), port.type);
    }
  }
  for (const std::uint32_t input : whole) {
    if (is_real(input_types.at(input))) input_types[input] = ElementType::kInt64;
  }
  Import lowered = networks[0].text ? Import{.obstacle = "it reads text"}
                                    : import_networks(networks, input_types, strings);
  InputUses uses = networks[0].text ? InputUses() : trace_inputs(lowered.graph, lowered.uses);
  // The tests for gaps would hide from that trace which input a tree or an encoder reads.
  if (gaps && lowered.obstacle.empty()) lowered = import_networks(networks, input_types, strings, gaps);
  for (Network& network : networks) network.file.proto.reset();
  quantization = std::move(uses.quantization);
  categories = std::move(uses.categories);
  obstacle = std::move(lowered.obstacle);
  has_known_sizes = obstacle.empty() && !lowered.has_idle_nodes;
  has_open_sizes = lowered.uses.has_open_sizes;
  if (obstacle.empty() && !lowered.uses.trees.empty()) {
    obstacle = "trees have no slope";
    try {
      auto planted = std::make_shared<const Forest>(lowered.graph, lowered.uses.trees);
      require(!lowered.has_own_label, "its label need not go with its scores");
      forest = std::move(planted);
    } catch (const Unsupported& cause) {
      obstacle = fmt::format("its trees cannot be searched by their leaves, as {}", cause.what());
    }
  }
  if (!obstacle.empty()) return;
  if (networks[0].standardizes)
    lowered.graph = with_standardized_inputs(lowered.graph, Network::kLeastVariance);
  graph = simplify(std::move(lowered.graph));
}

bool Model::takes_gaps() const {
  const auto heeds_nan = [](const auto& entry) {
    return entry.first.ends_with("Imputer") || entry.first == "IsNaN" ||
           entry.first.find("TreeEnsemble") != std::string::npos;
  };
  return std::ranges::all_of(networks, [&](const Network& network) {
    return std::ranges::any_of(network.file.operators, heeds_nan) &&
           std::ranges::count(network.inputs, ElementType::kFloat16, &Port::type) == 0;
  });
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
