#include "stepper/smoothing.h"

#include <gmock/gmock.h>

#include "engine/choice.h"
#include "spec/margin_function.h"
#include "testing/model_maker.h"

namespace harrow::testing {
namespace {

class Smoothed : public ::testing::TestWithParam<const char*> {
 protected:
  std::unique_ptr<Engine> engine_of(const std::string& model) {
    return make_engine(GetParam(), parse_model(model, "m").graph.value(), {pool});
  }

  /// Of the sum of the outputs, where every kink has that width.
  std::vector<float> gradient(const std::string& model, const std::vector<float>& point, float width) {
    const std::unique_ptr<Engine> engine = engine_of(model);
    std::vector<float> outputs(engine->dimensions().outputs);
    std::vector<float> slopes(point.size());
    engine->evaluate({1, point, outputs, slopes, std::vector(outputs.size(), 1.0F),
                      std::vector(engine->dimensions().kinks.size(), width)});
    return slopes;
  }

  ThreadPool pool{1};
};

std::string applying(const char* function, std::int64_t inputs) {
  ModelMaker maker;
  return maker.finish({maker.node(function, {maker.input({1, inputs})})});
}

auto are_near(const std::vector<float>& values) {
  return ::testing::Pointwise(::testing::FloatNear(1e-5F), values);
}

TEST_P(Smoothed, GivesEachKinkItsSlope) {
  const std::vector<float> x = {-6, -2, 0, 2, 6};
  EXPECT_THAT(gradient(applying("Relu", 5), x, 0), are_near({0, 0, 0, 1, 1}));
  EXPECT_THAT(gradient(applying("Relu", 5), x, 2), are_near({0, 0.3F, 0.5F, 0.7F, 1}));
  EXPECT_THAT(gradient(applying("Sign", 5), x, 0), are_near({0, 0, 0, 0, 0}));
  EXPECT_THAT(gradient(applying("Sign", 5), x, 2),
              are_near({2 / 121.0F, 2 / 9.0F, 0.5F, 2 / 9.0F, 2 / 121.0F}));
  EXPECT_THAT(gradient(applying("Floor", 5), x, 2), are_near({1, 1, 1, 1, 1}));
  EXPECT_THAT(gradient(applying("Tanh", 2), {0, 2}, std::sqrt(3.0F)), are_near({0.5F, 0.209987F}));

  ModelMaker clip;
  const std::string clipped =
      clip.finish({clip.node("Clip", {clip.input({1, 5}), clip.constant({}, {0}), clip.constant({}, {6})})});
  EXPECT_THAT(gradient(clipped, x, 0), are_near({0, 0, 1, 1, 1}));
  EXPECT_THAT(gradient(clipped, x, 2), are_near({0, 0.3F, 0.5F, 0.6F, 0.5F}));

  ModelMaker crossed;  // its least value lies above its greatest
  const std::string constant = crossed.finish(
      {crossed.node("Clip", {crossed.input({1, 5}), crossed.constant({}, {3}), crossed.constant({}, {-3})})});
  EXPECT_THAT(gradient(constant, x, 0), are_near({0, 0, 0, 0, 0}));

  ModelMaker pooling;
  const std::string pooled = pooling.finish(
      {pooling.node("MaxPool", {pooling.input({1, 1, 1, 5})}, {{"kernel_shape", Shape{1, 5}}})});
  EXPECT_THAT(gradient(pooled, x, 0), are_near({0, 0, 0, 0, 1}));
  EXPECT_THAT(gradient(pooled, x, 2), are_near({0, 0, 0, 1 / 6.0F, 5 / 6.0F}));
}

TEST_P(Smoothed, SpreadsFollowTheBoxAndNotItsPlace) {
  constexpr int kInputs = 100;
  ModelMaker maker;  // uniform weights from -1 to 1 have a variance of a third
  const std::string sums =
      maker.node("MatMul", {maker.input({1, kInputs}), maker.weights({kInputs, 400}, -1, 1)});
  const std::unique_ptr<Engine> engine = engine_of(maker.finish({maker.node("Relu", {sums})}));
  Random random(1);
  for (int i = 0; i < 20; ++i) {
    const float centre = random.uniform(-9, 9);
    const float radius = random.log_uniform(0.01F, 10);
    const Box box{std::vector(kInputs, centre - radius), std::vector(kInputs, centre + radius)};
    const Box point{box.lower, box.lower};
    const std::vector<Floats> spreads = measure_spreads(*engine, std::array{&box, &point}, random);
    EXPECT_NEAR(spreads[0]->at(0) / radius / std::sqrt(kInputs / 3.0), 1, 0.2);
    EXPECT_EQ(spreads[1]->at(0), 1);
  }
}

INSTANTIATE_TEST_SUITE_P(In, Smoothed, ::testing::Values("simd", "torch"));

TEST(Blend, WeighsEachAlternativeByItsLag) {
  const MarginFunction function{
      {{false, 0, 1}, {false, 1, 1}, {false, 2, 1}}, {{1, 0}, {2, 0}, {3, 0}}, {1, 2, 3}};
  const std::vector<float> outputs = {-3, -1, -90};
  const auto weights = [&](float blend) {
    const auto value = [&](const MarginFunction::Term& term) { return outputs[term.index]; };
    std::vector<float> sums(3, 0);
    function.view().for_each_climbing_term(
        function.read(value), value,
        [&](const MarginFunction::Term& term, float slope) { sums[term.index] += slope; }, blend);
    return sums;
  };
  EXPECT_THAT(weights(0), are_near({0, 1, 0}));
  EXPECT_THAT(weights(2), are_near({std::exp(-1.0F), 1, 0}));
}

}  // namespace
}  // namespace harrow::testing
