#include "engine/simd/compiler.h"

#include <algorithm>
#include <stdexcept>

#include "engine/simd/stage.h"
#include "model/affine.h"
#include "model/indices.h"
#include "model/kinks.h"
#include "model/layers.h"
#include "model/neurons.h"

namespace harrow::simd {
namespace {

/// The slot of each element of a value, row-major. Moving elements only rearranges this, and costs nothing.
using Slots = std::vector<int>;

/// Below this share of non-zero weights, a sparse Mix beats a Product.
constexpr double kSparseShare = 0.08;
constexpr int kFewChannels = 4;
/// Elements of all values together. A narrow tile then takes 4 GiB.
constexpr std::int64_t kMostSlots = std::int64_t{1} << 25;

std::vector<int> channels_last(const Shape& shape) {
  return transpose_indices(shape, Shape{0, 2, 3, 1});
}

/// The slots of a value whose elements, taken in `order`, lie one after the other from `first`.
Slots lay_out(const std::vector<int>& order, int first) {
  Slots slots(order.size());
  for (int i = 0; i < std::ssize(order); ++i) slots[order[i]] = first + i;
  return slots;
}

std::int64_t elements_of(const Graph& graph) {
  std::int64_t elements = 0;
  for (const Node& node : graph.nodes) elements += node.size();
  return elements;
}

class Compiler {
 public:
  explicit Compiler(const Graph& graph)
      : graph_(graph), readers_(graph.sole_readers()), kinks_(kinks_of(graph)) {
    const bool convolves =
        std::ranges::any_of(graph.nodes, [](const Node& n) { return n.as<op::Conv>() != nullptr; });
    constexpr int kManyInputs = 1 << 15;  // a lane's state is several times its inputs
    program_.lanes = convolves || graph.inputs() > kManyInputs || elements_of(graph) > kMostSlots / 64
                         ? kNarrowTile
                         : kWideTile;
  }

  Program run() && {
    for (const Node& node : graph_.nodes) {
      const auto kink = std::ranges::find(kinks_, std::ssize(slots_), &Kink::node);
      kink_ = kink == kinks_.end() ? kNoKink : static_cast<int>(kink - kinks_.begin());
      slots_.push_back(
          std::visit([&](const auto& operation) { return place(operation, node); }, node.operation));
    }
    program_.inputs = graph_.inputs();
    program_.outputs = graph_.outputs();
    program_.output = whole_stage(slots_.back());
    list_neurons();
    program_.backward = differentiate(stages_, stage_holding(stages_, program_.output), program_);
    list_kinks();
    for (Stage& stage : stages_) {
      for (Instruction& instruction : stage.instructions) {
        if (stage.is_rectified()) {
          write_of(instruction)->rectify = true;
          write_of(instruction)->rectifier = stage.rectifier;
        }
        program_.forward.push_back(std::move(instruction));
      }
    }
    return std::move(program_);
  }

 private:
  Slots place(const op::Input& /*input*/, const Node& node) {
    return run_of(add_stage(node.size(), {}), node.size());
  }

  Slots place(const op::Literal& literal, const Node& node) {
    return run_of(add_mix({.rows = {std::vector<int>(node.size(), 0), {}}, .bias = *literal.values}),
                  node.size());
  }

  Slots place(const op::Reshape& /*reshape*/, const Node& node) { return operand(node); }

  /// For the other operations that move elements.
  Slots place(const auto& /*movement*/, const Node& node) {
    if (!node.moves()) throw std::logic_error("a layer has not been expanded");
    Slots all;
    for (const int id : node.operands) all.insert(all.end(), slots_[id].begin(), slots_[id].end());
    return take(all, sources_of(node, graph_));
  }

  Slots place(const op::Lookup& lookup, const Node& node) {
    const Lookup instruction{next_slot(),
                             lookup,
                             static_cast<int>(node.shape[2]),
                             static_cast<int>(node.shape[1]),
                             operand(node),
                             lookup.tables ? Slots() : slots_[node.operands[1]],
                             kink_};
    return run_of(add_stage(node.size(), {instruction}), node.size());
  }

  Slots place(const op::Rank& /*rank*/, const Node& node) {
    const Rank instruction{next_slot(), rows_of(node), static_cast<int>(node.shape.back())};
    return run_of(add_stage(node.size(), {instruction}), node.size());
  }

  Slots place(const op::Affine& given, const Node& node) {
    const op::Affine affine = spread(given, node.shape);
    const std::vector<int> order = memory_order(operand(node));
    return lay_out(order, add_mix({.rows = zip(node, order),
                                   .weights = take(*affine.scale, order),
                                   .bias = take(*affine.shift, order)}));
  }

  Slots place(const op::Unary& unary, const Node& node) {
    return unary.kind == op::Unary::Kind::kRelu && rectify(node.operands[0]) ? operand(node)
                                                                             : map(unary, operand(node));
  }

  Slots place(const op::Step& step, const Node& node) { return map(step, operand(node)); }

  Slots place(const op::Binary& binary, const Node& node) {
    using Kind = op::Binary::Kind;
    for (int side = 0; side < 2 && binary.kind == Kind::kAdd; ++side) {
      if (add_residual(node.operands[side], node.operands[1 - side])) return slots_[node.operands[side]];
    }
    const std::vector<int> order = memory_order(operand(node));
    Rows rows = zip(node, order);
    if (binary.kind == Kind::kAdd) return lay_out(order, add_sums(std::move(rows)));
    if (binary.kind == Kind::kMax)
      return lay_out(order, add_stage(node.size(), {Maximum{next_slot(), std::move(rows), kink_}}));
    return lay_out(order, add_stage(node.size(), {Pairwise{next_slot(), std::move(rows), binary.kind}}));
  }

  Slots place(const op::Dense& dense, const Node& node) {
    const auto depth = static_cast<int>(operand_shape(node).back());
    const auto width = static_cast<int>(node.shape.back());
    const std::vector<float>& weights = *dense.weights;
    const auto zeros = static_cast<double>(std::ranges::count(weights, 0.0F));
    if (zeros > (1 - kSparseShare) * static_cast<double>(weights.size())) return place_sparse(dense, node);
    LayerPlan plan{.depth = depth,
                   .width = width,
                   .weights = weights.data(),
                   .depth_stride = static_cast<size_t>(width),
                   .width_stride = 1};
    // The weights take a flattened image in the order in which it lies, which spares a copy each way.
    if (node.size() == width) plan.input_order = memory_order(operand(node));
    const int source =
        whole_stage(plan.input_order.empty() ? operand(node) : take(operand(node), plan.input_order));
    for (int column = 0; column < node.size() / width; ++column) {
      plan.sources.push_back(source + column * depth);
      plan.targets.push_back(next_slot() + column * width);
      plan.links.push_back({column, 0, column});
    }
    return run_of(add_products(node.size(), {plan}, *dense.bias), node.size());
  }

  Slots place_sparse(const op::Dense& dense, const Node& node) {
    const size_t width = dense.bias->size();
    const size_t depth = dense.weights->size() / width;
    std::vector<std::vector<size_t>> used(width);
    for (size_t at = 0; at < dense.weights->size(); ++at) {
      if ((*dense.weights)[at] != 0) used[at % width].push_back(at);
    }
    Mix mix;
    for (size_t element = 0; element < static_cast<size_t>(node.size()); ++element) {
      for (const size_t at : used[element % width]) {
        mix.rows.sources.push_back(operand(node)[element / width * depth + at / width]);
        mix.weights.push_back((*dense.weights)[at]);
      }
      mix.rows.end_row();
      mix.bias.push_back((*dense.bias)[element % width]);
    }
    return run_of(add_mix(std::move(mix)), node.size());
  }

  Slots place(const op::Conv& conv, const Node& node) {
    const Shape& input = operand_shape(node);
    // An image of few channels is read in its planes, which spares a copy each way.
    const bool planar = input[0] == 1 && input[1] <= kFewChannels && is_whole_stage(operand(node));
    const int source = whole_stage(planar ? operand(node) : take(operand(node), channels_last(input)));
    const auto taps = static_cast<size_t>(conv.window.taps());
    LayerPlan plan{.depth = static_cast<int>(input[1] / conv.groups),
                   .width = static_cast<int>(node.shape[1] / conv.groups),
                   .taps = static_cast<int>(taps),
                   .tap_stride = 1,
                   .depth_stride = taps};
    plan.width_stride = taps * plan.depth;
    const std::vector<Link> links = links_of(conv.window, input, node.shape);
    const auto input_pixels = static_cast<int>(input[2] * input[3]);
    const auto output_pixels = static_cast<int>(node.shape[2] * node.shape[3]);
    for (int image = 0; image < input[0]; ++image) {
      for (const Link& link : links) {
        plan.links.push_back(
            {image * output_pixels + link.output, link.tap, image * input_pixels + link.input});
      }
    }
    const auto columns = [](const Shape& shape, int first) {
      Slots starts;
      for (std::int64_t at = 0; at < element_count(shape); at += shape[1])
        starts.push_back(first + static_cast<int>(at));
      return starts;
    };
    if (planar && input[1] > 1) plan.source_step = input_pixels;
    std::vector<LayerPlan> plans;
    for (int group = 0; group < conv.groups; ++group) {
      plan.weights = conv.weights->data() + plan.width_stride * plan.width * group;
      const int first = source + group * plan.depth * plan.source_step;
      plan.sources = planar ? run_of(first, input_pixels) : columns(input, first);
      plan.targets = columns(node.shape, next_slot() + group * plan.width);
      plans.push_back(plan);
    }
    return lay_out(channels_last(node.shape), add_products(node.size(), std::move(plans), *conv.bias));
  }

  Slots place(const op::Pool& pool, const Node& node) {
    const Shape& input = operand_shape(node);
    const auto output_pixels = static_cast<int>(node.shape[2] * node.shape[3]);
    std::vector<std::vector<int>> windows(output_pixels);
    for (const Link& link : links_of(pool.window, input, node.shape))
      windows[link.output].push_back(link.input);
    const std::vector<int> order = channels_last(node.shape);
    Rows rows;
    for (const int element : order) {
      const std::int64_t map_start = element / output_pixels * input[2] * input[3];
      for (const int pixel : windows[element % output_pixels])
        rows.sources.push_back(operand(node)[map_start + pixel]);
      rows.end_row();
    }
    return lay_out(order, pool.kind == op::Pool::Kind::kSum
                              ? add_sums(std::move(rows))
                              : add_stage(node.size(), {Maximum{next_slot(), std::move(rows), kink_}}));
  }

  Slots place(const op::Sum& /*sum*/, const Node& node) {
    return run_of(add_sums(rows_of(node)), node.size());
  }

  Slots place(const op::Softmax& /*softmax*/, const Node& node) {
    return run_of(add_map(SoftmaxRows{static_cast<int>(node.shape.back())}, operand(node)), node.size());
  }

  Slots place(const op::MatMul& /*product*/, const Node& node) {
    const auto depth = static_cast<int>(operand_shape(node).back());
    const auto columns = static_cast<int>(node.shape.back());
    Slots targets = run_of(next_slot(), node.size());
    add_stage(node.size(),
              {MatrixProduct{static_cast<int>(node.shape.rbegin()[1]), depth, columns, operand(node),
                             transpose_each(slots_[node.operands[1]], depth, columns), targets}});
    return targets;
  }

  /// Has the layer that makes node `id` add node `other`, if an activation follows and the two lie alike.
  bool add_residual(int id, int other) {
    const int activation = readers_[slots_.size()];
    if (readers_[id] < 0 || activation < 0 || graph_.nodes[activation].as<op::Unary>() == nullptr)
      return false;
    if (graph_.nodes[id].as<op::Conv>() == nullptr && graph_.nodes[id].as<op::Dense>() == nullptr)
      return false;
    Stage& stage = stages_[stage_holding(stages_, slots_[id][0])];
    const int offset = slots_[other][0] - slots_[id][0];
    const auto lie_alike = [&](int own, int added) { return added - own == offset; };
    if (stage.plans.size() != 1 || stage.plans[0].is_first_layer || offset > -stage.count ||
        !std::ranges::equal(slots_[id], slots_[other], lie_alike))
      return false;
    write_of(stage.instructions[0])->addend = offset;
    return true;
  }

  /// Folds a ReLU into the instruction that makes node `id`, if nothing else sees that value.
  bool rectify(int id) {
    const Node& node = graph_.nodes[id];
    if (node.moves() || node.as<op::Unary>() != nullptr || readers_[id] < 0) return false;
    Stage& stage = stages_[stage_holding(stages_, slots_[id][0])];
    if (stage.instructions.empty() || write_of(stage.instructions[0]) == nullptr) return false;
    stage.rectifier.kink = kink_;
    return true;
  }

  template <typename Function>
  Slots map(const Function& function, const Slots& slots) {
    const std::vector<int> order = memory_order(slots);
    return lay_out(order, add_map(function, take(slots, order)));
  }

  template <typename Function>
  int add_map(const Function& function, const Slots& slots) {
    const int source = whole_stage(slots);
    const auto count = static_cast<int>(slots.size());
    return add_stage(count, {Map<Function>{next_slot(), source, count, function, kink_}});
  }

  /// A value's elements by rising slot. Element-wise work goes in this order, so it keeps the layout.
  static std::vector<int> memory_order(const Slots& slots) {
    std::vector<int> order = run_of(0, static_cast<int>(slots.size()));
    std::ranges::stable_sort(order, {}, [&](int element) { return slots[element]; });
    return order;
  }

  /// Those of the operand, along its last axis.
  [[nodiscard]] Rows rows_of(const Node& node) const {
    Rows rows{.sources = operand(node)};
    const auto length = static_cast<int>(operand_shape(node).back());
    for (int end = length; end <= std::ssize(rows.sources); end += length) rows.ends.push_back(end);
    return rows;
  }

  /// One row for each element in `order`, with that element of each operand.
  [[nodiscard]] Rows zip(const Node& node, const std::vector<int>& order) const {
    Rows rows;
    for (const int element : order) {
      for (const int id : node.operands) rows.sources.push_back(slots_[id][element]);
      rows.end_row();
    }
    return rows;
  }

  [[nodiscard]] bool is_whole_stage(const Slots& slots) const {
    const Stage& stage = stages_[stage_holding(stages_, slots[0])];
    return stage.count == std::ssize(slots) && slots == run_of(stage.first, stage.count);
  }

  /// The first slot of a stage that holds exactly `slots`, in order. Copies them if there is none.
  int whole_stage(const Slots& slots) {
    return is_whole_stage(slots) ? slots[0] : add_sums({run_of(1, static_cast<int>(slots.size())), slots});
  }

  int add_sums(Rows rows) {
    Mix mix{.weights = std::vector<float>(rows.sources.size(), 1),
            .bias = std::vector<float>(rows.size(), 0)};
    mix.rows = std::move(rows);
    return add_mix(std::move(mix));
  }

  int add_mix(Mix mix) {
    mix.target = next_slot();
    const int first = add_stage(mix.rows.size(), {});
    stages_.back().instructions.emplace_back(std::move(mix));
    return first;
  }

  int add_products(int count, std::vector<LayerPlan> plans, const std::vector<float>& bias) {
    plans[0].is_first_layer =
        plans.size() == 1 && std::ranges::all_of(stages_, [](const Stage& stage) {
          return stage.instructions.empty() || std::holds_alternative<Mix>(stage.instructions[0]);
        });
    std::vector<Instruction> products;
    products.reserve(plans.size());
    for (const LayerPlan& plan : plans) {
      products.emplace_back(make_product(plan, &bias[products.size() * plan.width], program_.lanes));
    }
    const int first = add_stage(count, std::move(products));
    stages_.back().plans = std::move(plans);
    return first;
  }

  int add_stage(int count, std::vector<Instruction> instructions) {
    stages_.push_back({next_slot(), count, std::move(instructions)});
    program_.slots += count;
    return stages_.back().first;
  }

  void list_neurons() {
    for (const NeuronLayer& layer : neuron_layers(graph_)) {
      for (int neuron = 0; neuron < layer.neurons; ++neuron) {
        for (int outer = 0; outer < layer.outer; ++outer) {
          const auto map_start =
              slots_[layer.node].begin() + std::ptrdiff_t{outer * layer.neurons + neuron} * layer.inner;
          program_.neurons.sources.insert(program_.neurons.sources.end(), map_start, map_start + layer.inner);
        }
        program_.neurons.end_row();
      }
      program_.layer_ends.push_back(program_.neurons.size());
    }
  }

  void list_kinks() {
    for (const Kink& kink : kinks_) {
      for (const int id : smoothed_operands(graph_.nodes[kink.node])) {
        const Rectifier& rectifier = stages_[stage_holding(stages_, slots_[id][0])].rectifier;
        const int offset = rectifier.kink == program_.kinks.size() ? rectifier.offset : 0;
        for (const int slot : slots_[id]) program_.kinks.sources.push_back(slot + offset);
      }
      program_.kinks.end_row();
    }
  }

  [[nodiscard]] int next_slot() const { return program_.slots; }
  [[nodiscard]] const Slots& operand(const Node& node) const { return slots_[node.operands[0]]; }
  [[nodiscard]] const Shape& operand_shape(const Node& node) const {
    return graph_.nodes[node.operands[0]].shape;
  }

  const Graph& graph_;
  std::vector<int> readers_;
  std::vector<Kink> kinks_;
  int kink_ = kNoKink;        // of the node that is being placed
  std::vector<Slots> slots_;  // by node
  std::vector<Stage> stages_;
  Program program_;
};

}  // namespace

bool fits_tiles(const Graph& graph) {
  return elements_of(expand_layers(graph)) <= kMostSlots;
}

Program compile(const Graph& graph) {
  return Compiler(expand_layers(graph)).run();
}

}  // namespace harrow::simd
