#include "diff/cases/draft.h"

#include <algorithm>

#include "diff/cases/blueprints.h"
#include "support/shuffle.h"

namespace harrow::diff {
namespace {

/// A layer may make this many elements, or as many as it reads.
constexpr std::int64_t kMostResultElements = 4096;
constexpr float kInputShare = 0.1F;

std::vector<double> uniform_values(const Shape& shape, float low, float high, Random& random) {
  std::vector<double> values(element_count(shape));
  std::ranges::generate(values, [&] { return random.uniform(low, high); });
  return values;
}

}  // namespace

Tensor random_input(const std::string& name, ElementType type, const Shape& shape, Random& random) {
  const float size = random.log_uniform(0.5F, 8);
  return make_tensor(name, type, shape,
                     uniform_values(shape, random.chance(0.25F) ? 0 : -size, size, random));
}

Net with_other_inputs(Net net, Random& random) {
  for (Tensor& input : net.inputs) {
    if (!is_real(input.type)) continue;
    std::vector<double> values = input.values();
    switch (random.below(3)) {
      case 0: shuffle(values, random); break;
      case 1:
        for (double& value : values) value *= random.log_uniform(0.25F, 2);
        break;
      default: values = random_input(input.name, input.type, input.shape, random).values();
    }
    fill(input, values);
  }
  return net;
}

Draft::Draft(Net net, Random& its_random, const Fallback& fallback)
    : random(its_random), net_(std::move(net)), trace_(net_, fallback) {}

std::optional<std::string> Draft::grow(const std::string& op, const std::string& x) {
  Layer layer{.op = op, .operands = {x}, .results = {new_name()}};
  const Shape shape = shape_of(x);
  try {
    if (!blueprints().at(op)(layer, shape, *this)) return std::nullopt;
    trace_.add(layer);
  } catch (const Invalid&) {
    return std::nullopt;
  } catch (const Unknown&) {
    return std::nullopt;
  }
  if (element_count(shape_of(layer.results[0])) > std::max(kMostResultElements, element_count(shape)))
    return std::nullopt;
  return net_.layers.emplace_back(std::move(layer)).results[0];
}

std::string Draft::weights(const Shape& shape, float low, float high) {
  return add(random.chance(kInputShare) ? net_.inputs : net_.constants, net_.type(), shape,
             uniform_values(shape, low, high, random));
}

std::string Draft::scalar(double value) {
  return add(net_.constants, net_.type(), {}, {&value, 1});
}

std::string Draft::integers(const Shape& values) {
  return add(net_.constants, ElementType::kInt64, {std::ssize(values)},
             std::vector<double>(values.begin(), values.end()));
}

std::string Draft::partner(const Shape& shape) {
  std::vector<std::string> fitting;
  for (const Layer& layer : net_.layers) {
    if (shape_of(layer.results[0]) == shape) fitting.push_back(layer.results[0]);
  }
  return fitting.empty() || random.chance(0.4F) ? weights(shape, -2, 2)
                                                : fitting[random.below(fitting.size())];
}

std::string Draft::add(std::vector<Tensor>& tensors, ElementType type, const Shape& shape,
                       std::span<const double> values) {
  trace_.add(tensors.emplace_back(make_tensor(new_name(), type, shape, values)));
  return tensors.back().name;
}

std::string Draft::new_name() {
  while (true) {
    std::string name = fmt::format("t{}", ++names_);
    const auto makes_it = [&](const Layer& layer) { return std::ranges::count(layer.results, name) > 0; };
    if (net_.tensor(name) == nullptr && std::ranges::none_of(net_.layers, makes_it)) return name;
  }
}

}  // namespace harrow::diff
