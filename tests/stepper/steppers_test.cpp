#include <gtest/gtest.h>
#include <hwy/highway.h>

#include <numeric>

#include "engine/choice.h"
#include "engine/simd/lane_engine.h"
#include "engine/simd/layout.h"
#include "stepper/random_lanes.h"
#include "stepper/starts.h"
#include "stepper/stepper.h"
#include "testing/model_maker.h"

namespace harrow::testing {
namespace {

constexpr int kLanes = 70;
constexpr int kInputs = 6;
/// More than a block of starts, and no whole number of vectors.
constexpr int kManyInputs = 1101;

std::vector<float> position(Stepper& stepper, int lane, bool best) {
  return stepper.read(std::array{PointRequest{lane, best}}).at(0);
}

bool close(const std::vector<float>& left, const std::vector<float>& right) {
  return std::ranges::equal(left, right, [](float a, float b) { return std::abs(a - b) < 1e-4F; });
}

class Steppers : public ::testing::Test {
 protected:
  explicit Steppers(int input_count = kInputs) : inputs(input_count) {}

  static std::shared_ptr<const Model> make_model(int inputs) {
    ModelMaker maker;
    return std::make_shared<const Model>(
        parse_model(maker.finish({maker.perceptron({inputs, 40, 40, 4})}), "m"));
  }

  [[nodiscard]] StartState start_of(int lane) const {
    StartState start;
    start.make(lanes, lanes.all[lane]);
    return start;
  }

  /// Runs a chunk in each, and expects the same of nearly all lanes: a gradient within rounding of zero sends
  /// a lane another way.
  void expect_the_same_steps(const Chunk& chunk) {
    for (Stepper* stepper : all()) stepper->launch(lanes, chunk, coverage);
    Outcome& expected = fused->finish();
    const std::array others = {std::pair(tensor.get(), &tensor->finish()),
                               std::pair(one_by_one.get(), &one_by_one->finish())};
    Coverage before = coverage;
    before.admit(others[1].second->observation);
    coverage.admit(expected.observation);
    for (const auto& [stepper, actual] : others) {
      int same = 0;
      for (int lane = 0; lane < kLanes; ++lane) {
        const bool agree = close(position(*fused, lane, false), position(*stepper, lane, false)) &&
                           std::abs(expected.best_margins[lane] - actual->best_margins[lane]) < 1e-4F &&
                           expected.best_alternatives[lane] == actual->best_alternatives[lane] &&
                           expected.observation.novel[lane] == actual->observation.novel[lane];
        same += agree ? 1 : 0;
        ASSERT_NEAR(margin_at(lane, position(*fused, lane, true)), expected.best_margins[lane], 1e-4);
        ASSERT_NEAR(margin_at(lane, position(*stepper, lane, true)), actual->best_margins[lane], 1e-4);
      }
      EXPECT_GE(same, kLanes - 2);
    }
  }

  [[nodiscard]] std::array<Stepper*, 3> all() const { return {fused.get(), tensor.get(), one_by_one.get()}; }

  /// Gives each lane a new episode in a ball of its own.
  void refill_in_balls(Norm norm, float tightening, Random& random) {
    Lanes drawn(kLanes, inputs);
    refill_at_random(drawn, simd.dimensions(), 1, random);
    lanes.fresh = drawn.fresh;
    for (const int lane : lanes.fresh) {
      Lane& own = lanes.all[lane] = drawn.all[lane];
      own.box = lanes.boxes.add(with_random_ball(drawn.boxes[own.box], norm, random));
      own.margin_function = lanes.margin_functions.add(drawn.margin_functions[own.margin_function]);
      if (own.spreads != kNoEntry) own.spreads = lanes.spreads.add(drawn.spreads[own.spreads]);
      own.start = {Start::Move::kScatter};
      own.rule = {own.rule.persistence};
      own.ball.tightening = tightening;
    }
  }

  /// Worked out without any stepper.
  float margin_at(int lane, std::vector<float> point) {
    const StartState start = start_of(lane);
    for (int i = 0; i < inputs; ++i) point[i] = point_at(point[i], start.lower[i], start.upper[i]);
    std::vector<float> outputs(4);
    std::vector<float> scratch;
    lanes.boxes[lanes.all[lane].box].constraints.apply(point.data(), 1, scratch);
    other->evaluate({.lanes = 1, .inputs = point, .outputs = outputs});
    return lanes.margin_functions[lanes.all[lane].margin_function]
        .read([&](const MarginFunction::Term& term) { return (term.input ? point : outputs)[term.index]; })
        .margin;
  }

  int inputs;
  ThreadPool pool{2};
  std::shared_ptr<const Model> model = make_model(inputs);
  LaneEngine simd{model->graph.value(), pool};
  std::unique_ptr<Engine> other = make_engine("torch", model->graph.value(), {pool});
  std::unique_ptr<Stepper> fused = make_stepper(simd, {});
  std::unique_ptr<Stepper> tensor = make_stepper(*other, {});
  std::unique_ptr<Engine> by_channels =
      simd::make_engine(model->graph.value(), simd::Layout::kChannels, pool);
  std::unique_ptr<Stepper> one_by_one = make_stepper(*by_channels, {});
  Lanes lanes{kLanes, inputs};
  Coverage coverage = coverage_for(model->graph.value(), "firing");
};

TEST_F(Steppers, SeeTheSameCoverageUnderEachCriterion) {
  for (const std::string_view name : std::span(CriterionChoice::kNames).subspan(1)) {
    SCOPED_TRACE(name);
    Random random(3);
    std::array coverages = {coverage_for(model->graph.value(), name),
                            coverage_for(model->graph.value(), name)};
    std::array steppers = {make_stepper(simd, {}), make_stepper(*other, {})};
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

TEST_F(Steppers, SeeNothingInLanesThatAreUnobserved) {
  for (const std::string_view name : std::span(CriterionChoice::kNames).subspan(1)) {
    Random random(3);
    refill_at_random(lanes, simd.dimensions(), 1, random);
    for (Lane& lane : lanes.all) lane.set = kUnobserved;
    const Coverage observed = coverage_for(model->graph.value(), name);
    for (const auto& stepper : {make_stepper(simd, {}), make_stepper(*other, {})}) {
      stepper->launch(lanes, {1, false}, observed);
      const CoverageObservation& observation = stepper->finish().observation;
      EXPECT_EQ(observation.cells.size(), 0) << name;
      EXPECT_EQ(std::ranges::count(observation.novel, 1), 0) << name;
    }
  }
}

TEST_F(Steppers, MakeTheSameStarts) {
  Random random(5);
  for (int chunk = 0; chunk < 10; ++chunk) {
    refill_at_random(lanes, simd.dimensions(), 1, random);
    for (Stepper* stepper : all()) {
      stepper->launch(lanes, {1, false}, coverage);
      stepper->finish();
      for (int lane = 0; lane < kLanes; ++lane)
        ASSERT_TRUE(close(position(*stepper, lane, false), start_of(lane).position));
    }
  }
}

TEST_F(Steppers, TakeTheSameSteps) {
  Random random(1);
  add_a_view(lanes);
  const std::vector<Chunk> chunks = {{8}, {8}, {1, false}, {11, true, true}, {3}, {32}, {2}};
  for (const Chunk& chunk : chunks) {
    refill_at_random(lanes, simd.dimensions(), &chunk == chunks.data() ? 1 : 0.4F, random);
    expect_the_same_steps(chunk);
  }
  EXPECT_GT(coverage.map.covered(), 40);
}

TEST_F(Steppers, TakeTheSameStepsWhileGoalsGrowWiderUnderRunningLanes) {
  Random random(6);
  const std::vector<MarginFunction> ever_wider = {
      {{{false, 0, 1}, {false, 1, -1}}, {{2, 0}}, {1}},
      {std::vector<MarginFunction::Term>(9, {false, 2, 0.1F}),
       {{1, 0}, {2, -1}, {3, 1}, {4, 2}, {9, -0.5F}},
       {5}},
      {{{false, 0, 1}, {false, 1, -1}, {false, 3, 1}}, {{1, 0}, {2, 0}, {3, 0}}, {1, 2, 3}},
      {{{false, 0, 1}, {true, 1, -1}}, {{2, 0}}, {1}},
      {{{false, 0, 1}, {false, 1, 1, true}}, {{2, 0}}, {1}}};
  for (const MarginFunction& function : ever_wider) {
    const bool first = &function == ever_wider.data();
    Lanes drawn(kLanes, kInputs);
    refill_at_random(drawn, simd.dimensions(), first ? 1 : 0.3F, random);
    lanes.fresh = drawn.fresh;
    for (const int lane : drawn.fresh) {
      Box box = drawn.boxes[drawn.all[lane].box];
      if (first) box.constraints = {};
      Lane& own = lanes.all[lane] = drawn.all[lane];
      own.box = lanes.boxes.add(box);
      own.margin_function = lanes.margin_functions.add(function);
      if (own.spreads != kNoEntry) own.spreads = lanes.spreads.add(drawn.spreads[own.spreads]);
      own.start = {Start::Move::kScatter};
    }
    expect_the_same_steps({4});
  }
}

// The fused stepper then folds the box into the first layer, and keeps its bounds only once.
TEST_F(Steppers, TakeTheSameStepsWhereLanesShareABox) {
  Random random(7);
  for (int chunk = 0; chunk < 8; ++chunk) {
    refill_at_random(lanes, simd.dimensions(), 1, random);
    Box box = random_box(kInputs, random);
    for (int input = 2; input < kInputs; input += 1 + chunk % 2) box.upper[input] = box.lower[input];
    const int shared = lanes.boxes.add(box);
    for (Lane& lane : lanes.all) {
      lane.box = shared;
      if (chunk % 4 < 2) lane.start = {Start::Move::kScatter};
      if (chunk % 3 == 0) lane.rule = {0.8F};
    }
    expect_the_same_steps({5});
  }
}

class SteppersOnManyInputs : public Steppers, public ::testing::WithParamInterface<std::int64_t> {
 protected:
  SteppersOnManyInputs() : Steppers((hwy::SetSupportedTargetsForTest(GetParam()), kManyInputs)) {}
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_P(SteppersOnManyInputs, TakeTheSameStepsBesideLanesThatStartAnew) {
  Random random(10);
  for (const float fresh_share : {1.0F, 0.5F, 0.05F}) {
    refill_at_random(lanes, simd.dimensions(), fresh_share, random);
    expect_the_same_steps({2});
  }
}

TEST_P(SteppersOnManyInputs, TakeTheSameStepsInBalls) {
  Random random(11);
  refill_in_balls(Norm::kL2, 0, random);
  expect_the_same_steps({2});
}

INSTANTIATE_TEST_SUITE_P(InstructionSets, SteppersOnManyInputs,
                         ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()));

class SteppersInBalls : public Steppers, public ::testing::WithParamInterface<Norm> {
 protected:
  /// As a share of the radius.
  [[nodiscard]] double distance_of(Stepper& stepper, int lane) const {
    const Box& box = lanes.boxes[lanes.all[lane].box];
    const std::vector<float> point = point_in(box, position(stepper, lane, true));
    std::vector<double> settled(point.begin(), point.end());
    for (int i = 0; i < kInputs; ++i) {
      if (std::abs(settled[i] - box.ball->centre[i]) < 1e-6) settled[i] = box.ball->centre[i];
    }
    return box.ball->distance_to(settled) / box.ball->radius;
  }
};

TEST_P(SteppersInBalls, TakeTheSameStepsAndStayInside) {
  Random random(8);
  for (int chunk = 0; chunk < 5; ++chunk) {
    refill_in_balls(GetParam(), 0, random);
    expect_the_same_steps({1 + 2 * chunk});
    for (Stepper* stepper : all()) {
      int on_the_sphere = 0;
      for (int lane = 0; lane < kLanes; ++lane) {
        ASSERT_LE(distance_of(*stepper, lane), 1 + 1e-5);
        on_the_sphere += distance_of(*stepper, lane) > 0.99 ? 1 : 0;
      }
      EXPECT_GT(on_the_sphere, kLanes / 2);
    }
  }
}

TEST_P(SteppersInBalls, ScoreAHitByItsNearnessWhileTheyTighten) {
  Random random(9);
  refill_in_balls(GetParam(), 1, random);
  for (Stepper* stepper : all()) {
    stepper->launch(lanes, {32}, coverage);
    const std::vector<float> scores = stepper->finish().best_margins;
    EXPECT_GT(std::ranges::count_if(scores, [](float score) { return score > 2; }), kLanes / 4);
    for (int lane = 0; lane < kLanes; ++lane) {
      const float margin = margin_at(lane, position(*stepper, lane, true));
      if (scores[lane] < 0) {
        EXPECT_NEAR(scores[lane], margin, 1e-4);
      } else {
        EXPECT_GE(margin, -1e-4);
        EXPECT_NEAR(1 / scores[lane], distance_of(*stepper, lane), 1e-3);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Norms, SteppersInBalls,
                         ::testing::Values(Norm::kLinf, Norm::kL2, Norm::kL1, Norm::kL0));

TEST_F(Steppers, Climb) {
  Random random(2);
  refill_at_random(lanes, simd.dimensions(), 1, random);
  for (Stepper* stepper : all()) {
    stepper->launch(lanes, {8}, coverage);
    const std::vector<float> margins = stepper->finish().best_margins;
    int improved = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      improved += margins[lane] > margin_at(lane, start_of(lane).position) + 1e-3F ? 1 : 0;
    }
    EXPECT_GT(improved, 0.85 * kLanes);
  }
}

TEST_F(Steppers, ASelfPacedLaneSettlesOnAPeakWhereASteadyOneSwings) {
  constexpr float kPeak = 0.6180339F;
  std::ranges::fill(
      lanes.all,
      Lane{lanes.boxes.add({std::vector(kInputs, 0.0F), std::vector(kInputs, 1.0F)}),
           lanes.margin_functions.add({{{true, 0, 1}, {true, 0, -1}}, {{1, -kPeak}, {2, kPeak}}, {2}}),
           {.seed = lanes.seeds.add(std::vector(kInputs, 0.0F))},
           {.size = 1},
           {.stride = 0.1F}});
  lanes.all[1].rule = {.growth = 1.2F, .shrinkage = 0.5F, .stride = 0.1F};
  for (Stepper* stepper : all()) {
    std::vector<float> margins;
    for (int chunk = 0; chunk < 4; ++chunk) {
      lanes.fresh.resize(chunk == 0 ? kLanes : 0);
      std::iota(lanes.fresh.begin(), lanes.fresh.end(), 0);
      stepper->launch(lanes, {16}, coverage);
      margins = stepper->finish().best_margins;
    }
    EXPECT_NEAR(margins[0], 0.6 - kPeak, 1e-5);
    EXPECT_NEAR(margins[1], 0, 1e-5);
  }
}

}  // namespace
}  // namespace harrow::testing
