#include <gtest/gtest.h>

#include "engine/choice.h"
#include "engine/simd/simd_engine.h"
#include "stepper/random_lanes.h"
#include "stepper/stepper.h"
#include "testing/model_maker.h"

namespace harrow::testing {
namespace {

constexpr int kLanes = 70;
constexpr int kInputs = 6;

std::vector<float> position(Stepper& stepper, int lane, bool best) {
  std::vector<float> values(kInputs);
  best ? stepper.read_best(lane, values) : stepper.read_last(lane, values);
  return values;
}

bool close(const std::vector<float>& left, const std::vector<float>& right) {
  return std::ranges::equal(left, right, [](float a, float b) { return std::abs(a - b) < 1e-4F; });
}

class Steppers : public ::testing::TestWithParam<std::string> {
 protected:
  static std::shared_ptr<const Model> make_model() {
    ModelMaker maker;
    return std::make_shared<const Model>(
        parse_model(maker.finish({maker.perceptron({kInputs, 40, 40, 4})}), "m"));
  }

  /// Worked out without any stepper.
  float margin_at(int lane, std::vector<float> point) {
    for (int i = 0; i < kInputs; ++i)
      point[i] = point_at(point[i], lanes.of(lanes.lower, lane)[i], lanes.of(lanes.upper, lane)[i]);
    std::vector<float> outputs(4);
    if (std::vector<float> scratch; lanes.boxes[lane])
      lanes.boxes[lane]->constraints.apply(point.data(), 1, scratch);
    other->evaluate({.lanes = 1, .inputs = point, .outputs = outputs});
    return lanes.margin_functions[lane]
        .read([&](const MarginFunction::Term& term) { return (term.input ? point : outputs)[term.index]; })
        .margin;
  }

  ThreadPool pool{2};
  std::shared_ptr<const Model> model = make_model();
  SimdEngine simd{model->graph.value(), pool};
  std::unique_ptr<Engine> other = make_engine(GetParam(), model->graph.value(), {pool});
  std::unique_ptr<Stepper> fused = make_fused_stepper(simd);
  std::unique_ptr<Stepper> tensor = make_tensor_stepper(*other, 2);
  Lanes lanes{kLanes, kInputs};
  Coverage coverage = coverage_for(model->graph.value(), "firing");
};

TEST_P(Steppers, SeeTheSameCoverageUnderEachCriterion) {
  for (const std::string_view name : std::span(CriterionChoice::kNames).subspan(1)) {
    SCOPED_TRACE(name);
    Random random(3);
    std::array coverages = {coverage_for(model->graph.value(), name),
                            coverage_for(model->graph.value(), name)};
    std::array steppers = {make_fused_stepper(simd), make_tensor_stepper(*other, 2)};
    for (int chunk = 0; chunk < 6; ++chunk) {
      refill_at_random(lanes, simd.dimensions(), 1, random);
      for (size_t i = 0; i < 2; ++i) steppers[i]->launch(lanes, {1, false}, coverages[i]);
      std::array observations = {steppers[0]->finish().observation, steppers[1]->finish().observation};
      for (size_t i = 0; i < 2; ++i) coverages[i].admit(observations[i]);
      EXPECT_EQ(observations[0].novel, observations[1].novel);
      EXPECT_TRUE(close(observations[0].distances, observations[1].distances));
    }
    EXPECT_TRUE(std::ranges::equal(coverages[0].map.cells(), coverages[1].map.cells()));
    EXPECT_GT(coverages[0].counts()[0].covered, 0);
  }
}

TEST_P(Steppers, TakeTheSameSteps) {
  Random random(1);
  add_a_view(lanes);
  const std::vector<Chunk> chunks = {{8}, {8}, {1, false}, {11, true, true}, {3}};
  for (const Chunk& chunk : chunks) {
    refill_at_random(lanes, simd.dimensions(), &chunk == chunks.data() ? 1 : 0.4F, random);
    fused->launch(lanes, chunk, coverage);
    tensor->launch(lanes, chunk, coverage);
    const Outcome& expected = fused->finish();
    const Outcome& actual = tensor->finish();
    int same = 0;  // a gradient within rounding of zero sends a lane another way
    for (int lane = 0; lane < kLanes; ++lane) {
      const bool agree = close(position(*fused, lane, false), position(*tensor, lane, false)) &&
                         std::abs(expected.best_margins[lane] - actual.best_margins[lane]) < 1e-4F &&
                         expected.observation.novel[lane] == actual.observation.novel[lane];
      same += agree ? 1 : 0;
      ASSERT_NEAR(margin_at(lane, position(*fused, lane, true)), expected.best_margins[lane], 1e-4);
      ASSERT_NEAR(margin_at(lane, position(*tensor, lane, true)), actual.best_margins[lane], 1e-4);
    }
    EXPECT_GE(same, kLanes - 2);
    coverage.admit(fused->finish().observation);
  }
  EXPECT_GT(coverage.map.covered(), 40);
}

TEST_P(Steppers, StartAnewWithAnotherNumberOfLanes) {
  for (Stepper* stepper : {fused.get(), tensor.get()}) {
    Random random(4);
    for (const int count : {kLanes, 9, 2 * kLanes}) {
      lanes = Lanes(count, kInputs);
      refill_at_random(lanes, simd.dimensions(), 1, random);
      stepper->launch(lanes, {4}, coverage);
      const std::vector<float> margins = stepper->finish().best_margins;
      ASSERT_EQ(margins.size(), count);
      for (int lane = 0; lane < count; ++lane)
        ASSERT_NEAR(margin_at(lane, position(*stepper, lane, true)), margins[lane], 1e-4);
    }
  }
}

TEST_P(Steppers, Climb) {
  Random random(2);
  refill_at_random(lanes, simd.dimensions(), 1, random);
  for (Stepper* stepper : {fused.get(), tensor.get()}) {
    stepper->launch(lanes, {8}, coverage);
    const std::vector<float> margins = stepper->finish().best_margins;
    int improved = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      const std::span<float> start = lanes.of(lanes.starts, lane);
      improved += margins[lane] > margin_at(lane, {start.begin(), start.end()}) + 1e-3F ? 1 : 0;
    }
    EXPECT_GT(improved, 0.85 * kLanes);
  }
}

TEST_P(Steppers, ASelfPacedLaneSettlesOnAPeakWhereASteadyOneSwings) {
  constexpr float kPeak = 0.6180339F;
  for (int lane = 0; lane < kLanes; ++lane) {
    lanes.enter(lane,
                std::make_shared<const Box>(Box{std::vector(kInputs, 0.0F), std::vector(kInputs, 1.0F)}));
    std::ranges::fill(lanes.of(lanes.strides, lane), 0.1F);
    lanes.step_rules[lane] = lane == 0 ? StepRule{} : StepRule{.growth = 1.2F, .shrinkage = 0.5F};
    lanes.margin_functions[lane] = {{{true, 0, 1}, {true, 0, -1}}, {{1, -kPeak}, {2, kPeak}}, {2}};
  }
  std::ranges::fill(lanes.sizes, 1);
  for (Stepper* stepper : {fused.get(), tensor.get()}) {
    std::vector<float> margins;
    for (int chunk = 0; chunk < 4; ++chunk) {
      std::ranges::fill(lanes.fresh, chunk == 0 ? 1 : 0);
      stepper->launch(lanes, {16}, coverage);
      margins = stepper->finish().best_margins;
    }
    EXPECT_NEAR(margins[0], 0.6 - kPeak, 1e-5);
    EXPECT_NEAR(margins[1], 0, 1e-5);
  }
}

INSTANTIATE_TEST_SUITE_P(TensorsOn, Steppers, ::testing::Values("torch", "simd"),
                         [](const auto& engine) { return engine.param; });

}  // namespace
}  // namespace harrow::testing
