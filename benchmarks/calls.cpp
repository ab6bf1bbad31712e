// calls MODEL LANES: prints the calls and bytes of a step of the tensor stepper in bfloat16, as the mean over
// a GPU's chunk; first as a first pass takes it, and then with smoothing.

#include <fmt/format.h>

#include <numeric>

#include "call_counter.h"
#include "model/model.h"
#include "support/input_file.h"
#include "torch/engine/torch_engine.h"
#include "torch/stepper/tensor_stepper.h"

namespace harrow {
namespace {

/// They climb the margin of class 0 over all others.
Lanes climbers(int count, const Dimensions& size) {
  MarginFunction margins;
  for (int rival = 1; rival < size.outputs; ++rival) {
    margins.terms.insert(margins.terms.end(), {{false, rival, 1}, {false, 0, -1}});
    margins.rows.push_back({2 * rival, 0});
    margins.alternative_ends.push_back(rival);
  }
  Lanes lanes(count, size.inputs);
  lanes.all.assign(count,
                   {.box = lanes.boxes.add({std::vector(size.inputs, 0.0F), std::vector(size.inputs, 1.0F)}),
                    .margin_function = lanes.margin_functions.add(margins),
                    .start = {Start::Move::kScatter},
                    .schedule = {.size = 0.01F}});
  lanes.fresh.resize(count);
  std::iota(lanes.fresh.begin(), lanes.fresh.end(), 0);
  return lanes;
}

class Steps {
 public:
  Steps(const Graph& graph, int lanes)
      : engine_(make_torch_engine(graph, 1, -1)), lanes_(climbers(lanes, engine_->dimensions())) {
    stepper_.launch(lanes_, {.gradients = false, .coarse = true}, none_);
  }

  CallCount count(int steps, bool plain) {
    begin_counting_calls();
    stepper_.run_chunk({.steps = steps, .coarse = true, .sharp_bends = plain});
    return end_counting_calls();
  }

 private:
  std::unique_ptr<Engine> engine_;
  Lanes lanes_;
  Coverage none_;
  TensorStepper stepper_{*engine_, {}};
};

/// With the inputs and outputs of `graph`, and a kink if that has any.
Graph stand_in_for(const Graph& graph) {
  const op::Unary function{kinks_of(graph).empty() ? op::Unary::Kind::kExp : op::Unary::Kind::kRelu};
  return {{graph.nodes[0], {op::Slice{0, 0, 1}, {0}, {graph.outputs()}}, {function, {1}, {graph.outputs()}}}};
}

/// A CPU may take a minute for one step in bfloat16. So the model runs one, and a stand-in tells what the
/// other steps of a chunk save.
void count_steps(const char* file, int lanes) {
  constexpr int kSteps = 8;
  const Graph graph = parse_model(read_input(file), file).graph.value();
  Steps model(graph, lanes);
  Steps stand_in(stand_in_for(graph), lanes);
  for (const bool plain : {true, false}) {
    const CallCount step = model.count(1, plain);
    const CallCount alone = stand_in.count(1, plain);
    const CallCount chunk = stand_in.count(kSteps, plain);
    fmt::print("{} {}\n", step.calls - alone.calls + chunk.calls / kSteps,
               step.bytes - alone.bytes + chunk.bytes / kSteps);
  }
}

}  // namespace
}  // namespace harrow

int main(int count, char** words) {
  if (count != 3) return 2;
  harrow::count_steps(words[1], std::stoi(words[2]));
}
