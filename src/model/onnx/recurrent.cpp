// Lowers RNN, GRU and LSTM, by writing out their steps.

#include <algorithm>
#include <span>
#include <utility>

#include "model/onnx/operator.h"
#include "support/text.h"

namespace harrow {
namespace {

constexpr std::int64_t kRoomOfStep = 256;

enum Input : std::uint8_t {
  kX,
  kWeights,
  kRecurrence,
  kBias,
  kLengths,
  kFirstHidden,
  kFirstCell,
  kPeepholes
};

struct Activation {
  std::string type;
  std::map<std::string, Attribute> attributes;
};

/// Those of all directions. The lists of alphas and betas have entries only for the functions that take one.
std::vector<Activation> activations_of(const Call& call, const std::vector<std::string>& usual) {
  static const std::map<std::string, std::pair<const char*, int>> known = {
      {"relu", {"Relu", 0}},
      {"tanh", {"Tanh", 0}},
      {"sigmoid", {"Sigmoid", 0}},
      {"softsign", {"Softsign", 0}},
      {"softplus", {"Softplus", 0}},
      {"leakyrelu", {"LeakyRelu", 1}},
      {"elu", {"Elu", 1}},
      {"thresholdedrelu", {"ThresholdedRelu", 1}},
      {"hardsigmoid", {"HardSigmoid", 2}}};
  std::vector<std::string> names = call.texts("activations");
  if (names.empty()) names = usual;
  std::vector<Activation> activations;
  std::map<std::string, size_t> taken;
  for (const std::string& name : names) {
    require(known.contains(lowercase(name)), "the activation {}", excerpt(name));
    const auto [type, parameters] = known.at(lowercase(name));
    Activation& activation = activations.emplace_back(type);
    for (int i = 0; i < parameters; ++i) {
      const std::string parameter = i == 0 ? "alpha" : "beta";
      const Value* list = call.attribute("activation_" + parameter);
      if (usual.size() == 1) {  // ONNX Runtime's RNN has one for each, which is 0 unless it is given
        taken[parameter] = activations.size() - 1;
        activation.attributes[parameter] = Value::scalar(0);
      }
      if (list != nullptr && std::cmp_less(taken[parameter], list->size()))
        activation.attributes[parameter] = Value::scalar(list->as_reals()->at(taken[parameter]++));
    }
  }
  return activations;
}

/// One direction of a layer. Gates lie side by side on the last axis.
class Cell {
 public:
  Cell(const Call& call, std::int64_t direction, std::span<const Activation> activations)
      : call_(call),
        direction_(direction),
        activations_(activations),
        size_(call.input(kRecurrence).shape.at(2)) {}

  /// This direction's part of an input.
  [[nodiscard]] Formula own(Input input) const {
    return slice(call_.operand(input), 0, direction_, 1).reshape(part_of(call_.input(input).shape, 1));
  }

  [[nodiscard]] Formula gates(const Formula& all, std::int64_t first, std::int64_t count = 1) const {
    return slice(all, -1, first * size_, count * size_);
  }

  /// The biases of the inputs come first, and then those of the recurrence.
  [[nodiscard]] Formula bias(std::int64_t first, std::int64_t count) const {
    return call_.has_input(kBias) ? gates(own(kBias), first, count) : Formula(call_.build, Value::scalar(0));
  }

  [[nodiscard]] Formula activate(size_t which, const Formula& x, bool clips = true) const {
    const float limit = call_.real("clip", 0);
    const Formula clipped = clips && limit > 0 ? x.apply(op::Unary::Kind::kClip, -limit, limit) : x;
    return call_.as(activations_[which].type, {clipped}, activations_[which].attributes);
  }

  [[nodiscard]] const Call& call() const { return call_; }

 private:
  const Call& call_;
  std::int64_t direction_;
  std::span<const Activation> activations_;
  std::int64_t size_;
};

/// The hidden state, and for an LSTM the cell's.
using State = std::vector<Formula>;
/// Takes the inputs' share of the gates, with its biases.
using Step = std::function<State(const Formula& given, const State& state)>;

Step plain_step(const Cell& cell) {
  const Formula recurrence = cell.own(kRecurrence).transpose({1, 0});
  const Formula bias = cell.bias(1, 1);
  return [=](const Formula& given, const State& state) {
    return State{cell.activate(0, matmul(state[0], recurrence) + bias + given)};
  };
}

Step gru_step(const Cell& cell) {
  const Formula recurrence = cell.own(kRecurrence).transpose({1, 0});
  const Formula of_gates = cell.gates(recurrence, 0, 2);
  const Formula of_candidate = cell.gates(recurrence, 2);
  const bool resets_last = cell.call().integer("linear_before_reset", 0) != 0;
  return [=](const Formula& given, const State& state) {
    const Formula gates =
        cell.activate(0, matmul(state[0], of_gates) + cell.bias(3, 2) + cell.gates(given, 0, 2));
    const Formula reset = cell.gates(gates, 1);
    const Formula recalled =
        matmul(resets_last ? state[0] : reset * state[0], of_candidate) + cell.bias(5, 1);
    const Formula candidate =
        cell.activate(1, (resets_last ? reset * recalled : recalled) + cell.gates(given, 2));
    return State{candidate + cell.gates(gates, 0) * (state[0] - candidate)};
  };
}

Step lstm_step(const Cell& cell) {
  const Formula recurrence = cell.own(kRecurrence).transpose({1, 0});
  const Formula bias = cell.bias(4, 4);
  return [=](const Formula& given, const State& state) {
    const Formula sums = matmul(state[0], recurrence) + bias + given;
    const auto gate = [&](std::int64_t which, const Formula& memory) {
      const Formula sum = cell.gates(sums, which);
      return cell.activate(0, cell.call().has_input(kPeepholes)
                                  ? sum + memory * cell.gates(cell.own(kPeepholes), which)
                                  : sum);
    };
    const Formula admitted = gate(0, state[1]);
    const Formula kept = cell.call().integer("input_forget", 0) != 0 ? -admitted + 1 : gate(2, state[1]);
    const Formula memory = kept * state[1] + admitted * cell.activate(1, cell.gates(sums, 3));
    return State{gate(1, memory) * cell.activate(2, memory, /*clips=*/false), memory};
  };
}

struct Recurrence {
  std::int64_t gates;
  size_t states;
  std::vector<std::string> activations;
  Step (*step_of)(const Cell&);
};

/// With the batch second, as it is unless `layout` is 1.
Formula by_steps(const Call& call, const Formula& x) {
  return call.integer("layout", 0) != 0 ? x.transpose({1, 0, 2}) : x;
}

/// The hidden states of all steps, and then the last state.
State unroll(const Recurrence& kind, const Cell& cell, std::int64_t direction, bool backwards) {
  const Call& call = cell.call();
  const Formula x = by_steps(call, call.operand(kX));
  const Shape shape = {x->shape.at(1), call.input(kRecurrence).shape.at(2)};
  State state;
  for (size_t i = kFirstHidden; i < kFirstHidden + kind.states; ++i) {
    state.push_back(call.has_input(i) ? slice(by_steps(call, call.operand(i)), 0, direction, 1).reshape(shape)
                                      : x.with(call.build.broadcast(Value::scalar(0), shape)));
  }
  const Formula given = matmul(x, cell.own(kWeights).transpose({1, 0})) + cell.bias(0, kind.gates);
  const Step step = kind.step_of(cell);
  std::vector<Value> outputs;
  for (std::int64_t i = 0; i < x->shape[0]; ++i) {
    call.build.reserve({kRoomOfStep});
    const std::int64_t time = backwards ? x->shape[0] - 1 - i : i;
    State next = step(slice(given, 0, time, 1).reshape(part_of(given->shape, 1)), state);
    outputs.push_back(next[0]);
    if (call.has_input(kLengths)) {
      const Formula within =
          compare(call.operand(kLengths).reshape({shape[0], 1}), Value::integer(time), {0, 0, 1});
      outputs.back() = where(within, next[0], Value::scalar(0));
      for (size_t part = 0; part < next.size(); ++part) next[part] = where(within, next[part], state[part]);
    }
    state = std::move(next);
  }
  if (backwards) std::ranges::reverse(outputs);
  state.insert(state.begin(), stack(call.build, std::move(outputs), 0));
  return state;
}

Lowering recurrent(Recurrence kind) {
  return [kind = std::move(kind)](const Call& call) {
    const std::string course = call.text("direction", "forward");
    const std::vector<Activation> activations = activations_of(call, kind.activations);
    const size_t each = kind.activations.size();
    require(activations.size() >= each, "too few activations");
    std::vector<std::vector<Value>> parts(1 + kind.states);
    for (std::int64_t direction = 0; direction < (course == "bidirectional" ? 2 : 1); ++direction) {
      const Cell cell(
          call, direction,
          std::span(activations).subspan(activations.size() < 2 * each ? 0 : direction * each, each));
      const State results = unroll(kind, cell, direction, course == "reverse" || direction == 1);
      for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(results[i]);
    }
    const Formula all = stack(call.build, parts[0], 1);
    std::vector<Value> outputs = {call.integer("layout", 0) != 0 ? all.transpose({2, 0, 1, 3}) : all};
    for (size_t i = 1; i < parts.size(); ++i)
      outputs.push_back(by_steps(call, stack(call.build, parts[i], 0)));
    return outputs;
  };
}

}  // namespace

OperatorTable recurrent_operators() {
  return {
      {"GRU", recurrent({3, 1, {"Sigmoid", "Tanh"}, gru_step})},
      {"LSTM", recurrent({4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_step})},
      {"RNN", recurrent({1, 1, {"Tanh"}, plain_step})},
  };
}

}  // namespace harrow
