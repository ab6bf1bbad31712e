#include "torch/engine/torch_graph.h"

#include <algorithm>

namespace harrow {
namespace {

/// Whether the operand at `position` has a slope.
bool slopes_toward(const Node& node, size_t position) {
  const auto* lookup = node.as<op::Lookup>();
  return node.as<op::Rank>() == nullptr && (lookup == nullptr || lookup->is_kink || position > 0);
}

/// Whether its gradient depends on its operands.
bool keeps_operands(const Node& node) {
  const auto* pool = node.as<op::Pool>();
  return !node.moves() && !node.is(op::Binary::Kind::kAdd) && node.as<op::Affine>() == nullptr &&
         node.as<op::Dense>() == nullptr && node.as<op::Conv>() == nullptr && node.as<op::Sum>() == nullptr &&
         (pool == nullptr || pool->kind == op::Pool::Kind::kMax);
}

/// Whether `readers` are slices that take each element of `whole` once.
bool split_exactly(std::vector<const Node*> readers, const Node& whole) {
  if (readers.empty() || !std::ranges::all_of(readers, &Node::as<op::Slice>)) return false;
  std::ranges::sort(readers, {}, [](const Node* reader) { return reader->as<op::Slice>()->start; });
  const std::int64_t axis = readers[0]->as<op::Slice>()->axis;
  std::int64_t end = 0;
  for (const Node* reader : readers) {
    const op::Slice& slice = *reader->as<op::Slice>();
    if (slice.axis != axis || slice.step != 1 || slice.start != end) return false;
    end += reader->shape[axis];
  }
  return end == whole.shape[axis];
}

at::Tensor neurons_in(const at::Tensor& value, const NeuronLayer& layer, const Node& node,
                      NeuronReading reading) {
  const std::int64_t lanes = value.size(0);
  if (layer.outer * layer.inner == 1 && reading != NeuronReading::kScaled)
    return shaped(value, {lanes, layer.neurons});
  const at::Tensor maps = value.reshape({lanes, layer.outer, layer.neurons, layer.inner});
  if (reading == NeuronReading::kPeak) return (node.is_relu() ? maps : maps.abs()).amax({1, 3});
  at::Tensor means = maps.mean({1, 3});
  if (reading == NeuronReading::kMean) return means;
  const at::Tensor least = maps.amin({1, 2, 3}).unsqueeze(1);
  const at::Tensor spread = maps.amax({1, 2, 3}).unsqueeze(1) - least;
  return ((means - least) / spread).masked_fill_(spread == 0, 0);
}

}  // namespace

TorchGraph::TorchGraph(Graph graph, at::Device device)
    : graph_(std::move(graph)),
      device_(device),
      layers_(neuron_layers(graph_)),
      kinks_(kinks_of(graph_)),
      plans_(graph_.nodes.size()) {
  for (int id = 0; id < std::ssize(plans_); ++id) {
    for (const int operand : graph_.nodes[id].operands) plans_[operand].last_reader = id;
  }
  for (int kink = 0; kink < std::ssize(kinks_); ++kink) plans_[kinks_[kink].node].kink = kink;
  for (int layer = 0; layer < std::ssize(layers_); ++layer) plans_[layers_[layer].node].layer = layer;
  plan_gradients();
  plan_sums();
  std::ignore = constants(at::kFloat);
}

void TorchGraph::plan_gradients() {
  std::vector<bool> has_slope(plans_.size(), false);
  has_slope[0] = true;
  for (size_t id = 1; id < plans_.size(); ++id) {
    const Node& node = graph_.nodes[id];
    for (size_t i = 0; i < node.operands.size(); ++i)
      plans_[id].passes_back.push_back(has_slope[node.operands[i]] && slopes_toward(node, i));
    has_slope[id] = std::ranges::count(plans_[id].passes_back, true) > 0;
  }
  std::vector<std::vector<const Node*>> readers(plans_.size());
  for (size_t id = plans_.size(); id-- > 0;) {
    const Node& node = graph_.nodes[id];
    Plan& plan = plans_[id];
    plan.parts = split_exactly(readers[id], node) ? readers[id].size() : 0;
    if (readers[id].empty() && id + 1 < plans_.size()) plan.passes_back.assign(node.operands.size(), false);
    for (size_t i = 0; i < node.operands.size(); ++i) {
      if (plan.passes_back[i]) readers[node.operands[i]].push_back(&node);
    }
  }
}

void TorchGraph::plan_sums() {
  const std::vector<int> sole_readers = graph_.sole_readers();
  std::vector<bool> is_read(plans_.size(), false);
  for (int id = 1; id < std::ssize(plans_); ++id) {
    const Node& node = graph_.nodes[id];
    if (node.operands.empty()) continue;
    const int operand = node.operands[0];
    const bool rectifies = node.is_relu() && sole_readers[operand] == id;
    if (rectifies || (node.as<op::Normalize>() != nullptr && !is_read[operand]))
      plans_[operand].is_left_to_reader = graph_.nodes[operand].is(op::Binary::Kind::kAdd);
    for (const int read : node.operands) is_read[read] = true;
    if (!rectifies) continue;
    for (const int term : (plans_[operand].is_left_to_reader ? graph_.nodes[operand] : node).operands) {
      auto* conv = std::get_if<op::Conv>(&graph_.nodes[term].operation);
      if (conv == nullptr || !conv->bias || sole_readers[term] < 0) continue;
      std::vector<float>& bias = plans_[id].bias;
      bias.resize(conv->bias->size());
      std::ranges::transform(bias, *std::exchange(conv->bias, nullptr), bias.begin(), std::plus());
    }
  }
}

double TorchGraph::peak_values() const {
  constexpr double kUnderWay = 4;  // two gradients, a temporary, and a residual's gradient
  double kept = 0;
  double largest = 0;
  for (size_t id = 0; id < plans_.size(); ++id) {
    const Node& node = graph_.nodes[id];
    const auto* pool = node.as<op::Pool>();  // smoothing one writes out its windows
    largest = std::max(largest, node.size() * static_cast<double>(pool != nullptr ? pool->window.taps() : 1));
    if (!keeps_operands(node) || std::ranges::count(plans_[id].passes_back, true) == 0) continue;
    for (const int operand : node.operands)
      kept += graph_.nodes[operand].as<op::Broadcast>() != nullptr ? 0 : graph_.nodes[operand].size();
    if (node.as<op::Attention>() != nullptr) kept += node.size();
  }
  return kept + kUnderWay * largest;
}

const std::vector<Tensors>& TorchGraph::constants(at::ScalarType type) const {
  if (!constants_.contains(type)) {
    std::vector<Tensors> all;
    all.reserve(graph_.nodes.size());
    for (const Node& node : graph_.nodes) {
      const std::span bias(plans_[all.size()].bias);
      all.push_back(bias.empty() ? constants_of(node, graph_, at::dtype(type).device(device_))
                                 : Tensors{view_of(bias, {std::ssize(bias), 1, 1}).to(type).to(device_)});
    }
    constants_[type] = std::move(all);
  }
  return constants_[type];
}

TorchGraph::Trace::Trace(const TorchGraph& network, const at::Tensor& inputs, const Request& request)
    : network_(network),
      lanes_(inputs.size(0)),
      type_(type_for(request.coarse)),
      neurons_(request.neurons ? network.layers_.size() : 0),
      passes_back_(network.plans_.size()),
      addends_(network.plans_.size()) {
  // A view then holds no other tensor, so is_spare() can count who sees some memory.
  const at::AutoDispatchBelowADInplaceOrView without_autograd;
  const std::vector<Tensors>& constants = network.constants(type_);
  Tensors values = {inputs.scalar_type() == type_ ? inputs : inputs.to(type_)};
  for (int id = 1; id < std::ssize(network.plans_); ++id) {
    values.push_back(run(id, values, request, constants[id]));
    if (const int layer = network.plans_[id].layer; layer >= 0 && request.neurons)
      neurons_[layer] =
          neurons_in(values[id], network.layers_[layer], network.graph_.nodes[id], *request.neurons);
  }
  outputs_ = shaped(values.back(), {lanes_, network.graph_.outputs()});
  if (request.coarse) outputs_ = outputs_.to(at::kFloat);
}

at::Tensor TorchGraph::Trace::run(int id, Tensors& values, const Request& request,
                                  std::span<const at::Tensor> constants) {
  const Node& node = network_.graph_.nodes[id];
  const Plan& plan = network_.plans_[id];
  NodeCall call{node, constants, {}, plan.passes_back, {}, lanes_};
  call.passes_back = request.gradients && std::ranges::count(plan.passes_back, true) > 0;
  if (!node.operands.empty()) call.addend = std::exchange(addends_[node.operands[0]], {});
  if (plan.kink >= 0) {
    call.smoothing = {request.widths[plan.kink],
                      request.sharp_bends && network_.kinks_[plan.kink].kind == Kink::Kind::kBend};
  }
  if (plan.kink >= 0 && request.differences) {
    Tensors pairs;
    for (const int operand : smoothed_operands(node)) {
      const at::Tensor whole = call.addend.defined() ? values[operand] + call.addend : values[operand];
      pairs.push_back(whole.reshape({lanes_ / 2, 2, -1}));
    }
    differences_.push_back(at::cat(pairs, 2).diff(1, 1).abs_().mean(2));
  }
  for (const int operand : node.operands) call.operands.push_back(values[operand]);
  for (const int operand : node.operands) {
    if (network_.plans_[operand].last_reader == id) values[operand].reset();
  }
  if (node.as<op::Slice>() != nullptr)
    sliced_[node.operands[0]] = {call.operands[0].sizes().vec(), call.operands[0].strides().vec()};
  if (plan.is_left_to_reader) addends_[id] = call.operands[1];
  NodeResult result = plan.is_left_to_reader ? NodeResult{call.operands[0], to_both} : run_node(call);
  if (const at::Tensor whole = std::move(result.operand);
      whole.defined() && values[node.operands[0]].defined())
    values[node.operands[0]] = whole;
  at::Tensor value = std::move(result.value);
  if (call.passes_back) passes_back_[id] = std::move(result);
  return value;
}

at::Tensor TorchGraph::Trace::neurons() const {
  return neurons_.empty() ? outputs_.new_empty({lanes_, 0}) : at::cat(neurons_, 1).to(at::kFloat);
}

at::Tensor TorchGraph::Trace::differences() const {
  return at::cat(differences_, 1);
}

/// A new gradient lies as its value did, so the views before it stay views on the way back.
void TorchGraph::Trace::add_slice(at::Tensor& whole, int slice, const at::Tensor& part) {
  const Node& node = network_.graph_.nodes[slice];
  auto& [shape, strides, parts] = sliced_.at(node.operands[0]);
  if (const size_t count = network_.plans_[node.operands[0]].parts; count > 0) {
    parts[node.as<op::Slice>()->start] = part;
    if (parts.size() < count) return;
    Tensors all;
    for (auto& [start, one] : parts) all.push_back(std::move(one));
    whole = joined(std::move(all), node.as<op::Slice>()->axis + 1, strides);
    return;
  }
  if (!whole.defined() && std::ranges::is_sorted(strides, std::greater())) {
    const auto [axis, start, step] = *node.as<op::Slice>();
    whole = at::slice_backward(part, shape, axis + 1, start, start + (node.shape[axis] - 1) * step + 1, step);
    return;
  }
  if (!whole.defined())
    whole = at::empty_strided(shape, at::infer_dense_strides(shape, strides), part.options()).zero_();
  if (!is_spare(whole)) whole = whole.clone();
  part_of(whole, node).add_(part);
}

void TorchGraph::Trace::pass_back(int id, Tensors& gradients) {
  const Node& node = network_.graph_.nodes[id];
  const NodeResult own = std::exchange(passes_back_[id], {});
  if (!own.pass_back && !own.pass_back_adding) return;
  Tensors parts;
  if (own.pass_back) {
    parts = own.pass_back(gradients[id]);
  } else {
    const at::Tensor addend = std::move(node.is_relu() ? addends_[id] : gradients[node.operands[0]]);
    parts.push_back(own.pass_back_adding(gradients[id], addend));
  }
  gradients[id].reset();
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!network_.plans_[id].passes_back[i]) continue;
    const int operand = node.operands[i];
    at::Tensor& sum = gradients[operand];
    if (node.as<op::Slice>() != nullptr) {
      add_slice(sum, id, parts[i]);
    } else if (!sum.defined()) {
      sum = std::move(parts[i]);
    } else if (network_.graph_.nodes[operand].is_relu() && !addends_[operand].defined()) {
      addends_[operand] = std::move(parts[i]);
    } else {
      sum = sum_of(sum, parts[i]);
    }
  }
}

at::Tensor TorchGraph::Trace::backward(const at::Tensor& output_weights) {
  const at::AutoDispatchBelowADInplaceOrView without_autograd;
  const Graph& graph = network_.graph_;
  Tensors gradients(passes_back_.size());
  Shape shape = graph.nodes.back().shape;
  shape.insert(shape.begin(), lanes_);
  gradients.back() = shaped(type_ == at::kFloat ? output_weights : output_weights.to(type_), shape);
  for (int id = static_cast<int>(gradients.size()) - 1; id > 0; --id) pass_back(id, gradients);
  if (!gradients[0].defined()) return outputs_.new_zeros({lanes_, graph.inputs()});
  return gradients[0];
}

}  // namespace harrow
