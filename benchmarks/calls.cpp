// calls MODEL LANES: prints the calls and bytes of a chunk of one step in the tensor stepper, in bfloat16, as
// a GPU would run it; first with true slopes, and then with smoothed ones.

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

void count_steps(const char* file, int count) {
  const std::unique_ptr<Engine> engine =
      make_torch_engine(parse_model(read_input(file), file).graph.value(), 1, -1);
  TensorStepper stepper(*engine, {});
  const Coverage none;
  const Lanes lanes = climbers(count, engine->dimensions());
  stepper.launch(lanes, {.gradients = false, .coarse = true}, none);
  for (const bool sharp : {true, false}) {
    begin_counting_calls();
    stepper.run_chunk({.coarse = true, .sharp_bends = sharp});
    const CallCount step = end_counting_calls();
    fmt::print("{} {}\n", step.calls, step.bytes);
  }
}

}  // namespace
}  // namespace harrow

int main(int count, char** words) {
  if (count != 3) return 2;
  harrow::count_steps(words[1], std::stoi(words[2]));
}
