#include <algorithm>
#include <array>
#include <numbers>
#include <numeric>

#include "diff/cases/blueprints.h"
#include "diff/cases/mutators.h"
#include "support/overloaded.h"

namespace harrow::diff {
namespace {

/// LEMON changes this share of a tensor.
constexpr float kChangedShare = 0.3F;
constexpr std::array kActivations = {"Relu", "LeakyRelu", "Elu", "Sigmoid", "Tanh", "Softplus", "Identity"};
constexpr std::array kInsertions = {"Relu", "LeakyRelu",          "Sigmoid", "Tanh",    "Clip",       "Add",
                                    "Mul",  "BatchNormalization", "Softmax", "MaxPool", "AveragePool"};

/// A copy, if `items` is a temporary.
template <typename Items>
decltype(auto) any_of(Items&& items, Random& random) {
  if (std::empty(items)) throw Unknown("there is nothing of the kind to change");
  if constexpr (std::is_lvalue_reference_v<Items>) {
    return items[random.below(std::size(items))];
  } else {
    return std::ranges::range_value_t<Items>(items[random.below(std::size(items))]);
  }
}

template <typename Wanted>
size_t any_layer(const Net& net, const Wanted& wanted, Random& random) {
  std::vector<size_t> places;
  for (size_t place = 0; place < net.layers.size(); ++place) {
    if (wanted(net.layers[place])) places.push_back(place);
  }
  return any_of(places, random);
}

/// Moves one number by 1, which may take it out of its range; so only in a layer whose rules the reference
/// knows.
void change_attribute(Net& net, const Kit& kit) {
  Layer& layer = net.layers[any_layer(
      net, [](const Layer& one) { return !one.attributes.empty() && blueprints().contains(one.op); },
      kit.random)];
  auto& [name, attribute] = *std::next(
      layer.attributes.begin(), static_cast<std::ptrdiff_t>(kit.random.below(layer.attributes.size())));
  const bool counts_up = name == "axis" && net.opset < 11;  // no axis was negative then
  const std::int64_t step = kit.random.chance(0.5F) || counts_up ? 1 : -1;
  const bool is_number = name == "axis" || name == "group";
  std::visit(Overloaded{[&](std::int64_t& value) {
                          value = is_number ? value + step : static_cast<std::int64_t>(value == 0);
                        },
                        [&](float& value) { value *= kit.random.log_uniform(0.1F, 10); },
                        [&](Shape& values) { any_of(values, kit.random) += step; },
                        [](auto& /*other*/) { throw Unknown("it is no number"); }},
             attribute);
}

void crop(Net& net, const Kit& kit) {
  Tensor& tensor = *any_of(net.reals(), kit.random);
  const size_t axis = &any_of(tensor.shape, kit.random) - tensor.shape.data();
  tensor = cropped(tensor, axis, 1 + static_cast<std::int64_t>(kit.random.below(tensor.shape[axis])));
}

void change_type(Net& net, const Kit& kit) {
  net.retype(any_of(kit.types, kit.random));
}

/// Makes all that read `name` after `place` read `other`.
void redirect(Net& net, size_t place, const std::string& name, const std::string& other) {
  for (Layer& layer : std::span(net.layers).subspan(place + 1))
    std::ranges::replace(layer.operands, name, other);
  std::ranges::replace(net.outputs, name, other);
}

/// Puts `layer`, which reads the result of the one at `place`, between that and its readers.
void insert_after(Net& net, size_t place, Layer layer) {
  redirect(net, place, net.layers[place].results[0], layer.results[0]);
  net.layers.insert(net.layers.begin() + static_cast<std::ptrdiff_t>(place) + 1, std::move(layer));
}

void add_layer(Net& net, const Kit& kit) {
  const size_t place = any_layer(net, [](const Layer&) { return true; }, kit.random);
  Net head = net;
  head.layers.resize(place + 1);
  Draft draft(std::move(head), kit.random, kit.fallback);
  const std::string x = net.layers[place].results[0];
  const std::optional<std::string> result = draft.grow(any_of(kInsertions, kit.random), x);
  if (!result || draft.shape_of(*result) != draft.shape_of(x)) throw Unknown("it changes the shape");
  // The draft has not seen the later layers, whose names its own might repeat.
  Layer layer = draft.net().layers.back();
  const auto rename = [&](std::string& name) { name = fmt::format("{}_{:x}", name, kit.random.bits()); };
  for (std::string& name : layer.operands) {
    const Tensor* added = net.tensor(name) == nullptr ? draft.net().tensor(name) : nullptr;
    if (added == nullptr) continue;
    rename(name);
    net.constants.emplace_back(*added).name = name;
  }
  rename(layer.results[0]);
  insert_after(net, place, std::move(layer));
}

size_t any_layer_that_keeps_its_shape(const Net& net, const Kit& kit) {
  const Trace trace(net, kit.fallback);
  return any_layer(
      net,
      [&](const Layer& layer) {
        return layer.results.size() == 1 && !layer.operands.empty() && !layer.operands[0].empty() &&
               trace[layer.operands[0]].shape == trace[layer.results[0]].shape &&
               trace[layer.operands[0]].type == trace[layer.results[0]].type;
      },
      kit.random);
}

void remove_layer(Net& net, const Kit& kit) {
  Layer& layer = net.layers[any_layer_that_keeps_its_shape(net, kit)];
  layer = {"Identity", {layer.operands[0]}, layer.results};
}

void copy_layer(Net& net, const Kit& kit) {
  const size_t place = any_layer_that_keeps_its_shape(net, kit);
  Layer copy = net.layers[place];
  copy.operands[0] = copy.results[0];
  copy.results[0] += fmt::format("_{:x}", kit.random.bits());
  insert_after(net, place, std::move(copy));
}

void swap_activation(Net& net, const Kit& kit) {
  Layer& layer = net.layers[any_layer(
      net, [](const Layer& one) { return std::ranges::count(kActivations, one.op) > 0; }, kit.random)];
  layer = {any_of(kActivations, kit.random), layer.operands, layer.results};
}

/// `Change` gets all of a tensor's weights, their deviation and one's place, and gives its new value.
template <double (*Change)(std::span<const double>, double, size_t, Random&)>
void on_weights(Net& net, const Kit& kit) {
  Tensor& tensor = *any_of(net.reals(), kit.random);
  const std::vector<double> old = tensor.values();
  const double deviation = std::sqrt(std::inner_product(old.begin(), old.end(), old.begin(), 0.0) /
                                     static_cast<double>(old.size()));
  std::vector<double> values = old;
  for (size_t i = 0; i < values.size(); ++i) {
    if (kit.random.chance(kChangedShare)) values[i] = Change(old, deviation, i, kit.random);
  }
  fill(tensor, values);
}

double gaussian(std::span<const double> old, double deviation, size_t i, Random& random) {
  return old[i] + deviation * random.normal();
}

double cauchy(std::span<const double> old, double deviation, size_t i, Random& random) {
  return old[i] + deviation * std::tan(std::numbers::pi * random.uniform(-0.499F, 0.499F));
}

double shuffled(std::span<const double> old, double /*deviation*/, size_t /*i*/, Random& random) {
  return any_of(old, random);
}

double blocked(std::span<const double> /*old*/, double /*deviation*/, size_t /*i*/, Random& /*random*/) {
  return 0;
}

double inverted(std::span<const double> old, double /*deviation*/, size_t i, Random& /*random*/) {
  return -old[i];
}

}  // namespace

std::vector<Mutator> layer_mutators() {
  return {{"attribute", change_attribute}, {"crop", crop}, {"type", change_type}};
}

std::vector<Mutator> model_mutators() {
  return {{"add layer", add_layer},        {"remove layer", remove_layer},
          {"copy layer", copy_layer},      {"swap activation", swap_activation},
          {"attribute", change_attribute}, {"gaussian", on_weights<gaussian>},
          {"cauchy", on_weights<cauchy>},  {"shuffle", on_weights<shuffled>},
          {"block", on_weights<blocked>},  {"invert", on_weights<inverted>}};
}

}  // namespace harrow::diff
