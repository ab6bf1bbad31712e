// The chunk kernel's own source, on the host, against the fused stepper.

#include <gtest/gtest.h>

#include <array>
#include <deque>

#include "engine/simd/lane_engine.h"
#include "model/model.h"
#include "stepper/kernel/probe.h"
#include "stepper/random_lanes.h"
#include "testing/model_maker.h"

namespace harrow::testing {
namespace {

constexpr size_t kSharedBytes = size_t{227} << 10;

std::shared_ptr<kernel::Launcher> launcher_with(int threads) {
  return std::make_shared<kernel::Launcher>(kernel::make_host_device(threads, kSharedBytes));
}

Graph graph_of(ModelMaker& maker, const std::string& output) {
  return parse_model(maker.finish({output}), "m").graph.value();
}

Graph random_chain(Random& random) {
  ModelMaker maker(17, random.bits());
  auto depth = static_cast<std::int64_t>(2 + random.below(8));
  std::string x = maker.input({1, depth});
  if (random.chance(0.3F)) x = maker.node("Sub", {x, maker.weights({depth})});
  for (size_t layers = 1 + random.below(4); layers > 0; --layers) {
    const auto width = static_cast<std::int64_t>(layers > 1 ? 9 + random.below(22) : 2 + random.below(6));
    x = maker.node("Gemm", {x, maker.weights({std::exchange(depth, width), width}, -0.6F, 0.6F),
                            maker.weights({width})});
    if (layers > 1 && random.chance(0.7F)) {
      x = maker.node("Relu", {x});
    } else if (random.chance(0.5F)) {
      x = maker.node("LeakyRelu", {x}, {{"alpha", 0.2F}});
    }
  }
  return graph_of(maker, x);
}

bool nearly_equal(float left, float right) {
  return left == right || std::abs(left - right) < 2e-4F * std::max(1.0F, std::abs(left));
}

/// One model in both steppers.
struct Pair {
  Pair(const Graph& graph, int count, std::shared_ptr<kernel::Launcher> launcher,
       size_t shared_bytes = kSharedBytes)
      : engine(graph, pool),
        binding{kernel::Network::of(graph, shared_bytes).value(), std::move(launcher)},
        lanes(count, graph.inputs()),
        coverages{coverage_for(graph, "firing"), coverage_for(graph, "firing")},
        steppers{make_stepper(engine, {}), make_stepper(engine, {}, {.kernel = &binding})} {}

  void launch(const Chunk& chunk, float fresh_share, Random& random) {
    refill_at_random(lanes, engine.dimensions(), fresh_share, random);
    for (const int lane : lanes.fresh) lanes.all[lane].set = lane % 3 == 0 ? kUnobserved : 0;
    for (size_t i = 0; i < 2; ++i) steppers[i]->launch(lanes, chunk, coverages[i]);
  }

  /// Returns the lanes that differ. A gradient within rounding of zero sends a lane another way.
  int finish() {
    Outcome& expected = steppers[0]->finish();
    Outcome& actual = steppers[1]->finish();
    coverages[0].admit(expected.observation);
    coverages[1].admit(actual.observation);
    int apart = 0;
    for (int lane = 0; lane < lanes.count(); ++lane) {
      const std::array last = {PointRequest{lane, /*best=*/false}};
      const std::array best = {PointRequest{lane, /*best=*/true}};
      const bool same =
          std::ranges::equal(steppers[0]->read(last)[0], steppers[1]->read(last)[0], nearly_equal) &&
          nearly_equal(expected.best_margins[lane], actual.best_margins[lane]) &&
          expected.best_alternatives[lane] == actual.best_alternatives[lane] &&
          expected.nonfinite[lane] == actual.nonfinite[lane] &&
          expected.observation.novel[lane] == actual.observation.novel[lane];
      apart += same ? 0 : 1;
      other_bests +=
          std::ranges::equal(steppers[0]->read(best)[0], steppers[1]->read(best)[0], nearly_equal) ? 0 : 1;
    }
    return apart;
  }

  ThreadPool pool{1};
  LaneEngine engine;
  kernel::Binding binding;
  Lanes lanes;
  std::array<Coverage, 2> coverages;
  std::array<std::unique_ptr<Stepper>, 2> steppers;
  /// These also differ where two steps have the same margin but for rounding.
  int other_bests = 0;
};

TEST(Kernel, TakesTheStepsOfTheFusedStepper) {
  const std::vector<Chunk> chunks = {{6}, {1, false}, {5, true, true}, {3, false}, {9}};
  int all = 0;
  int apart = 0;
  int other_bests = 0;
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Graph graph = random_chain(random);
    // Every other network has no room for its largest block.
    const size_t bytes =
        sizeof(float) * kernel::Network::of(graph, kSharedBytes).value().layout.end - seed % 2;
    Pair pair(graph, 70, launcher_with(2 + static_cast<int>(seed % 5)), bytes);
    ASSERT_EQ(pair.binding.network.layout.lanes, seed % 2 == 0 ? 64 : 32);
    for (const Chunk& chunk : chunks) {
      pair.launch(chunk, &chunk == chunks.data() ? 1 : 0.4F, random);
      apart += pair.finish();
      all += pair.lanes.count();
    }
    other_bests += pair.other_bests;
    EXPECT_TRUE(std::ranges::equal(pair.coverages[0].map.cells(), pair.coverages[1].map.cells()));
    EXPECT_GT(pair.coverages[1].map.covered(), 0);
  }
  EXPECT_LT(apart, all / 200);
  EXPECT_LT(other_bests, all / 50);
}

TEST(Kernel, RunsWithAThreadForEachOfTheGpus) {
  ModelMaker maker;
  Random random(1);
  Pair pair(graph_of(maker, maker.perceptron({5, 50, 50, 5})), 64, launcher_with(kernel::kThreads));
  pair.launch({3}, 1, random);
  EXPECT_LE(pair.finish(), 1);
}

TEST(Kernel, ModelsShareLaunches) {
  constexpr int kModels = 70;
  Random random(2);
  const std::shared_ptr<kernel::Launcher> launcher = launcher_with(2);
  std::deque<Pair> pairs;
  for (int model = 0; model < kModels; ++model)
    pairs.emplace_back(random_chain(random), model % 9 == 0 ? 65 : 3, launcher).launch({2}, 1, random);
  pairs.pop_back();  // with its chunk under way
  int apart = 0;
  DeviceCounts counts;
  for (Pair& pair : pairs) {
    apart += pair.finish();
    pair.steppers[1]->report(counts);
  }
  EXPECT_LE(apart, 3);
  EXPECT_EQ(counts.kernel_chunks, kModels - 1);
  EXPECT_LE(counts.kernel_launches, 8);
}

TEST(Kernel, NoticesOutputsThatAreNotFinite) {
  ModelMaker maker;
  std::string x = maker.node(
      "Relu", {maker.node("MatMul", {maker.input({1, 2}), maker.constant({2, 1}, {1e30F, 1e30F})})});
  Pair pair(graph_of(maker, maker.node("MatMul", {x, maker.constant({1, 2}, {1e30F, 1})})), 40,
            launcher_with(2));
  Random random(3);
  pair.launch({1, false}, 1, random);
  const std::vector<int> expected = pair.steppers[0]->finish().nonfinite;
  EXPECT_EQ(pair.steppers[1]->finish().nonfinite, expected);
  EXPECT_EQ(std::ranges::min(expected), 0);
  EXPECT_EQ(std::ranges::max(expected), 1);
}

TEST(Kernel, TheProbeShowsItsOutputsAndDirections) {
  ModelMaker maker;
  Pair pair(graph_of(maker, maker.perceptron({6, 20, 3})), 1, launcher_with(2));
  kernel::Probe probe(pair.binding, pair.engine.dimensions());
  const std::vector point = {0.3F, -2.0F, 0.0F, 7.0F, 1.0F, -0.1F};
  const std::vector weights = {1.0F, -1.0F, 0.5F};
  std::array<std::array<float, 3>, 2> outputs{};
  std::array<std::array<float, 6>, 2> gradients{};
  pair.engine.evaluate({1, point, outputs[0], gradients[0], weights});
  probe.evaluate({1, point, outputs[1], gradients[1], weights});
  EXPECT_TRUE(std::ranges::equal(outputs[0], outputs[1], nearly_equal));
  for (float& gradient : gradients[0]) gradient = gradient > 0 ? 1 : 0;
  EXPECT_EQ(gradients[0], gradients[1]);
}

TEST(Kernel, DeclinesWhatItDoesNotCover) {
  const auto covers = [](const Shape& widths, const std::string& last, size_t bytes = kSharedBytes) {
    ModelMaker maker;
    const std::string x = maker.perceptron(widths);
    const std::string y = last == "Mul" ? maker.node(last, {x, x}) : maker.node(last, {x});
    return kernel::Network::of(graph_of(maker, y), bytes).has_value();
  };
  const Shape acas_xu = {5, 50, 50, 50, 50, 50, 50, 5};
  EXPECT_TRUE(covers(acas_xu, "Identity"));
  EXPECT_TRUE(covers(acas_xu, "Identity", size_t{99} << 10));
  EXPECT_FALSE(covers(acas_xu, "Identity", size_t{48} << 10));
  EXPECT_FALSE(covers({784, 256, 10}, "Identity"));
  EXPECT_FALSE(covers(Shape(kernel::kMostLayers + 2, 4), "Identity"));
  for (const char* last : {"Tanh", "Softmax", "Mul"}) EXPECT_FALSE(covers({4, 8, 4}, last)) << last;
}

}  // namespace
}  // namespace harrow::testing
