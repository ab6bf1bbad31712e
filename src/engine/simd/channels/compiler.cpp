#include "engine/simd/channels/compiler.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "engine/simd/channels/activation.h"
#include "engine/simd/channels/index_steps.h"
#include "engine/simd/channels/layers.h"
#include "engine/simd/channels/pooling.h"
#include "engine/simd/channels/row_steps.h"
#include "model/kinks.h"
#include "model/neurons.h"

namespace harrow::simd::channels {
namespace {

/// By node: whether each of its values is -1, 0 or 1.
std::vector<bool> nodes_of_signs(const Graph& graph) {
  const auto is_sign = [](float level) { return level == 0 || std::abs(level) == 1; };
  std::vector<bool> all;
  all.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    const auto* step = node.as<op::Step>();
    const auto* pool = node.as<op::Pool>();
    const bool selects = node.moves() || (pool != nullptr && pool->kind == op::Pool::Kind::kMax);
    all.push_back(step != nullptr ? is_sign(step->below) && is_sign(step->at_zero) && is_sign(step->above)
                                  : selects && std::ranges::all_of(node.operands,
                                                                   [&](int id) -> bool { return all[id]; }));
  }
  return all;
}

/// Evenly spread elements of a large view, which are enough for a mean.
View sample_of(View view) {
  constexpr std::int64_t kEnough = 1 << 16;
  for (const std::int64_t axis : view.order()) {
    const std::int64_t step = std::clamp<std::int64_t>(view.size() / kEnough, 1, view.shape[axis]);
    view = view.sliced(axis, step / 2, view.shape[axis] / step, step);
  }
  return view;
}

class GraphWriter {
 public:
  explicit GraphWriter(const Graph& graph) : graph_(graph) {
    const std::vector<int> readers = graph.sole_readers();
    for (int id = 0; id < std::ssize(graph.nodes); ++id) {
      if (const std::optional<Spread> spread = spread_under(graph, readers, id)) {
        spreads_.emplace(&graph.nodes[id], *spread);
        unneeded_.insert(spread->nodes.begin(), spread->nodes.end());
      }
    }
  }

  Program run() && {
    const std::vector<Kink> kinks = kinks_of(graph_);
    neurons_ = tape_.keep({neuron_count(graph_)});
    samples_ = tape_.keep({0});
    std::multimap<int, std::pair<NeuronLayer, int>> layers;  // by node, with their first neurons
    for (int first = 0; const NeuronLayer& layer : neuron_layers(graph_))
      layers.emplace(layer.node, std::pair(layer, std::exchange(first, first + layer.neurons)));
    const std::ptrdiff_t last_flip =
        graph_.nodes.rend() - std::ranges::find_if(std::views::reverse(graph_.nodes), &Node::flips) - 1;
    const std::vector<bool> has_signs = nodes_of_signs(graph_);
    Program& program = tape_.program();
    for (int id = 0; const Node& node : graph_.nodes) {
      tape_.keep_ties(id < last_flip);
      tape_.read_signs(!node.operands.empty() && has_signs[node.operands[0]]);
      const auto next_kink = static_cast<int>(program.kink_ends.size());
      kink_ = next_kink < std::ssize(kinks) && kinks[next_kink].node == id ? next_kink : kNoKink;
      if (kink_ != kNoKink) tape_.observe(Observation::kKinks, [&] { sample_operands(node); });
      const auto write_node = [&](const auto& operation) { return write(operation, node); };
      views_.push_back(unneeded_.contains(id) ? View() : std::visit(write_node, node.operation));
      if (const auto layer = layers.find(id++); layer != layers.end())
        tape_.observe(Observation::kNeurons,
                      [&] { read_neurons(layer->second.first, layer->second.second); });
    }
    const View outputs = tape_.keep(views_.back().shape);
    tape_.copy(views_.back(), outputs);
    program.neurons = neurons_.buffer;
    program.kink_samples = samples_.buffer;
    return std::move(tape_).finish(views_[0], outputs);
  }

 private:
  [[nodiscard]] const View& operand(const Node& node, size_t index = 0) const {
    return views_[node.operands[index]];
  }

  /// The order of the largest operand that does not repeat, and of those the latest, which may be in cache.
  [[nodiscard]] Order order_for(const Node& node) const {
    return views_[std::ranges::max(node.operands, {},
                                   [&](int id) {
                                     return std::tuple(!views_[id].repeats(), !tape_.is_constant(views_[id]),
                                                       views_[id].size(), id);
                                   })]
        .order();
  }

  View in_rows(const View& view) {
    return tape_.arranged(view, view.order_ending_in(std::ssize(view.shape) - 1));
  }
  View allocate_like(const View& view) { return tape_.allocate(view.shape, view.order()); }

  void sample_operands(const Node& node) {
    std::int64_t& end = tape_.program().buffers[samples_.buffer].size;
    std::vector<View> samples;
    for (const int id : smoothed_operands(node)) samples.push_back(sample_of(views_[id]));
    std::int64_t next = end;
    for (const View& sample : samples) {
      View target = View::dense(samples_.buffer, sample.shape, sample.order());
      target.offset = std::exchange(next, next + sample.size());
      tape_.map(Formula::kCopy, {sample}, {target, false});
    }
    tape_.program().kink_ends.push_back(end = next);
  }

  void read_neurons(const NeuronLayer& layer, int first) {
    const View& values = views_[layer.node];
    const bool is_last = layer.inner == 1 && values.shape.back() == layer.neurons;
    const Order order = values.order_ending_in(is_last ? std::ssize(values.shape) - 1 : 1);
    tape_.emit<NeuronReader>(tape_.arranged(values, order), neurons_.sliced(0, first, layer.neurons));
  }

  View write(const op::Input& /*input*/, const Node& node) { return tape_.keep(node.shape); }
  View write(const op::Literal& literal, const Node& node) {
    return tape_.constant(literal.values, node.shape);
  }
  View write(const op::Transpose& turn, const Node& node) { return operand(node).transposed(turn.axes); }
  View write(const op::Broadcast& /*repeat*/, const Node& node) {
    return operand(node).broadcast(node.shape);
  }
  View write(const op::Slice& slice, const Node& node) {
    return operand(node).sliced(slice.axis, slice.start, node.shape[slice.axis], slice.step);
  }

  View write(const op::Reshape& /*reshape*/, const Node& node) {
    const View& source = operand(node);
    if (const std::optional<View> view = source.reshaped(node.shape)) return *view;
    return tape_.arranged(source, row_major(source.shape.size())).reshaped(node.shape).value();
  }

  View write(const op::Gather& gather, const Node& node) {
    const View source = operand(node);
    const View target = tape_.allocate(node.shape, source.order());
    const auto one = [axis = gather.axis](const View& view) { return view.sliced(axis, 0, 1); };
    Map::Shifts shifts;
    for (const int index : gather.indices)
      shifts.emplace_back(std::ssize(shifts) * target.strides[gather.axis],
                          index * source.strides[gather.axis]);
    tape_.emit<Map>(Formula::kCopy, std::vector{one(source)}, one(target), false, kNoKink, shifts);
    tape_.differentiate(target, [=, this](const View& gradient) mutable {
      for (auto& [to, from] : shifts) std::swap(to, from);
      tape_.emit<Map>(Formula::kCopy, std::vector{one(gradient)}, one(tape_.claim_to_add(source)), true,
                      kNoKink, shifts);
    });
    return target;
  }

  View write(const op::Concat& concat, const Node& node) {
    const View target = tape_.allocate(node.shape, order_for(node));
    for (std::int64_t start = 0; const int id : node.operands) {
      const std::int64_t count = views_[id].shape[concat.axis];
      tape_.copy(views_[id], target.sliced(concat.axis, std::exchange(start, start + count), count));
    }
    return target;
  }

  View scale_and_shift(const View& source, const op::Affine& affine) {
    const View scale = tape_.constant(affine.scale, affine.shape).broadcast(source.shape);
    return scale_and_shift(source, scale, tape_.constant(affine.shift, affine.shape).broadcast(source.shape));
  }

  View scale_and_shift(const View& source, const View& scale, const View& shift) {
    const View target = allocate_like(source);
    tape_.map(Formula::kMultiplyAdd, {source, scale, shift}, {target, false});
    tape_.differentiate(target, [=, this](const View& gradient) {
      tape_.pass_back(source, Formula::kMultiply, {gradient, scale});
    });
    return target;
  }

  View write(const op::Affine& affine, const Node& node) { return scale_and_shift(operand(node), affine); }

  View activate(const Activation::Function& function, const Node& node) {
    const View source = tape_.arranged(operand(node), operand(node).order());
    const View values = allocate_like(source);
    const View slopes = allocate_like(source);
    const bool halves = Activation::keeps_halves(function);
    tape_.program().buffers[slopes.buffer].may_hold_halves = halves;
    tape_.emit<Activation>(function, source, values, slopes, kink_);
    tape_.differentiate(values, [=, this](const View& gradient) {
      if (!halves) return tape_.pass_back(source, Formula::kMultiply, {gradient, slopes});
      const Tape::Claim to = tape_.claim(source);
      tape_.emit<HalfSlopes>(gradient, slopes, to.view, to.accumulates);
    });
    return values;
  }

  View write(const op::Unary& function, const Node& node) { return activate(function, node); }
  View write(const op::Step& function, const Node& node) { return activate(function, node); }

  View write(const op::Binary& binary, const Node& node) {
    using enum Formula;
    constexpr std::array kByKind = {kAdd, kMultiply, kDivide, kMax, kMask};
    const Formula formula = kByKind.at(static_cast<size_t>(binary.kind));
    const View left = operand(node, 0);
    const View right = operand(node, 1);
    const View target = tape_.allocate(node.shape, order_for(node));
    tape_.map(formula, {left, right}, {target, false});
    tape_.differentiate(target, [=, this, kink = kink_](const View& gradient) {
      if (formula == kAdd) {
        tape_.pass_back(right, kCopy, {gradient});
        tape_.pass_back(left, kCopy, {gradient});
      } else if (formula == kMax) {
        tape_.pass_back(right, kShare, {gradient, right, left}, kink);
        tape_.pass_back(left, kShare, {gradient, left, right}, kink);
      } else if (formula == kDivide) {
        tape_.pass_back(right, kNegatedRatio, {gradient, target, right});
        tape_.pass_back(left, kDivide, {gradient, right});
      } else {
        tape_.pass_back(right, formula == kMask ? kFiniteProduct : kMultiply, {gradient, left});
        tape_.pass_back(left, kMultiply, {gradient, right});
      }
    });
    return target;
  }

  View write(const op::Dense& layer, const Node& node) {
    return write_dense(tape_, layer, operand(node), node.shape);
  }
  View write(const op::Conv& layer, const Node& node) {
    const auto spread = spreads_.find(&node);
    if (spread == spreads_.end()) return write_convolution(tape_, layer, operand(node), node.shape);
    return write_spread_convolution(tape_, layer, views_[spread->second.picture], spread->second, node.shape);
  }
  View write(const op::MatMul& /*product*/, const Node& node) {
    return write_matrix_product(tape_, operand(node, 0), operand(node, 1), row_major(node.shape.size()));
  }

  View write(const op::Pool& layer, const Node& node) {
    const View source = tape_.arranged(operand(node), channels_last());
    const View target = tape_.allocate(node.shape, channels_last());
    tape_.emit<Pooling>(layer, source, target);
    tape_.differentiate(target, [=, this, kink = kink_](const View& gradient) {
      const bool sums = layer.kind == op::Pool::Kind::kSum;
      tape_.emit<PoolingGradient>(layer, sums ? std::vector{gradient} : std::vector{gradient, source, target},
                                  tape_.claim_to_add(source), kink);
    });
    return target;
  }

  View write(const op::Sum& /*sum*/, const Node& node) {
    const View source = operand(node);
    const View target = tape_.allocate(node.shape, source.order());
    tape_.clear(target);
    tape_.map(Formula::kCopy, {source}, {target.broadcast(source.shape), true});
    tape_.differentiate(target, [=, this](const View& gradient) {
      tape_.pass_back(source, Formula::kCopy, {gradient.broadcast(source.shape)});
    });
    return target;
  }

  View soften(const View& scores, int kink) {
    const View source = in_rows(scores);
    const View target = allocate_like(source);
    tape_.emit<Softmax>(source, target, kNoKink);
    tape_.differentiate(target, [=, this](const View& gradient) {
      const View weights = kink == kNoKink ? target : allocate_like(source);
      if (kink != kNoKink) tape_.emit<Softmax>(source, weights, kink);
      const Tape::Claim to = tape_.claim(source);
      tape_.emit<SoftmaxGradient>(gradient, weights, to.view, to.accumulates);
    });
    return target;
  }

  View write(const op::Softmax& /*softmax*/, const Node& node) { return soften(operand(node), kink_); }

  View write(const op::Normalize& layer, const Node& node) {
    const View source = in_rows(operand(node));
    const View target = allocate_like(source);
    tape_.emit<Normalization>(layer, std::vector{source}, target);
    tape_.differentiate(target, [=, this](const View& gradient) {
      const Tape::Claim to = tape_.claim(source);
      tape_.emit<Normalization>(layer, std::vector{source, gradient}, to.view, to.accumulates);
    });
    return target;
  }

  /// The result lies as the queries do, so that its heads join without a copy.
  View write(const op::Attention& layer, const Node& node) {
    const size_t rank = node.shape.size();
    View scores = write_matrix_product(tape_, operand(node, 0), operand(node, 1), row_major(rank));
    const auto uniform = [&](float value) {
      return tape_.constant(share({value}), Shape(rank, 1)).broadcast(scores.shape);
    };
    if (layer.bias || layer.scale != 1) {
      scores = scale_and_shift(
          scores, uniform(layer.scale),
          layer.bias ? tape_.constant(layer.bias, layer.bias_shape).broadcast(scores.shape) : uniform(0));
    }
    return write_matrix_product(tape_, soften(scores, kNoKink), operand(node, 2), operand(node, 0).order());
  }

  View write(const op::Lookup& lookup, const Node& node) {
    const View tables = lookup.tables
                            ? tape_.constant(lookup.tables, {node.shape[0], lookup.size, node.shape[2]})
                            : operand(node, 1);
    return write_lookup(tape_, lookup, operand(node), tables, kink_);
  }

  View write(const op::Rank& /*rank*/, const Node& node) {
    return write_ranking(tape_, operand(node), node.shape);
  }

  const Graph& graph_;
  std::map<const Node*, Spread> spreads_;  // by convolution
  std::set<int> unneeded_;                 // the nodes that make them
  Tape tape_;
  std::vector<View> views_;  // by node
  View neurons_, samples_;
  int kink_ = kNoKink;  // of the node that is being written
};

}  // namespace

Program compile(const Graph& graph) {
  return GraphWriter(graph).run();
}

}  // namespace harrow::simd::channels
