#include "stepper/benchmark.h"

#include <numeric>

#include "stepper/stepper.h"
#include "support/random.h"
#include "support/stopwatch.h"

namespace harrow {

Speed measure_chunks(Engine& engine, const PaceRequest& request, double seconds) {
  const std::unique_ptr<Stepper> stepper = make_stepper(engine, {}, request);
  const Pace& pace = stepper->pace();
  Lanes lanes(pace.lanes, engine.dimensions().inputs);
  const Lane climber{
      .box = lanes.boxes.add({std::vector(lanes.inputs, 0.0F), std::vector(lanes.inputs, 1.0F)}),
      .margin_function = lanes.margin_functions.add({{{false, 0, 1}}, {{1, 0}}, {1}}),
      .start = {Start::Move::kScatter},
      .schedule = {.size = 0.01F},
      .spreads = lanes.spreads.add(std::vector(engine.dimensions().kinks.size(), 1.0F)),
      .annealing = {{0.3F, 0.3F}}};
  Random random(1);
  for (Lane& lane : lanes.all) (lane = climber).random = CounterRandom(random.bits());
  lanes.fresh.resize(pace.lanes);
  std::iota(lanes.fresh.begin(), lanes.fresh.end(), 0);
  const Coverage none;
  const auto run_chunk = [&] {
    stepper->launch(lanes, {.steps = pace.steps, .coarse = pace.has_coarse_steps}, none);
    stepper->finish();
    lanes.fresh.clear();
    return static_cast<double>(pace.lanes) * pace.steps;
  };
  for (int warming = 0; warming < 2; ++warming) run_chunk();  // a GPU records the second
  const Stopwatch clock;
  double evaluations = run_chunk();
  while (clock.seconds() < seconds) evaluations += run_chunk();
  return {evaluations / clock.seconds(), pace.lanes};
}

}  // namespace harrow
