#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "engine/simd/fold.h"
#include "engine/simd/lane_engine.h"
#include "model/model.h"
#include "testing/model_maker.h"

namespace harrow::testing {
namespace {

/// Draws networks whose biases keep most ReLUs off.
class SparseNetwork {
 public:
  explicit SparseNetwork(std::uint64_t seed) : random_(seed), maker_(17, seed) {}

  Graph draw() && {
    channels_ = 1 + below(3);
    x_ = maker_.input({1, channels_, side_, side_});
    if (random_.chance(0.3F)) x_ = maker_.node("Mul", {x_, maker_.weights({channels_, 1, 1}, -2, 2)});
    for (std::int64_t blocks = random_.chance(0.3F) ? 0 : 1 + below(3); blocks > 0; --blocks) add_block();
    std::int64_t depth = channels_ * side_ * side_;
    x_ = maker_.node("Flatten", {x_});
    for (std::int64_t layers = 1 + below(3); layers > 0; --layers) {
      const std::int64_t width = 5 + below(60);
      x_ = maker_.node("Gemm", {x_, weights({depth, width}, depth), bias(width)});
      if (layers > 1 || random_.chance(0.3F)) x_ = maker_.node("Relu", {x_});
      depth = width;
    }
    return parse_model(maker_.finish({x_}), "m").graph.value();
  }

 private:
  std::int64_t below(size_t count) { return static_cast<std::int64_t>(random_.below(count)); }
  std::string bias(std::int64_t width) { return maker_.weights({width}, -1.5F, 0.5F); }
  std::string weights(const Shape& shape, std::int64_t terms) {
    const float most = 2 / std::sqrt(static_cast<float>(terms));
    return maker_.weights(shape, -most, most);
  }

  std::string convolve(const std::string& x, std::int64_t width, int groups = 1) {
    const std::int64_t depth = std::exchange(channels_, width) / groups;
    return maker_.node("Conv", {x, weights({width, depth, 3, 3}, 9 * depth), bias(width)},
                       {{"pads", Shape{1, 1, 1, 1}}, {"group", groups}});
  }

  void add_block() {
    x_ = maker_.node("Relu",
                     {convolve(x_, 2 * (2 + below(20)), channels_ % 2 == 0 && random_.chance(0.2F) ? 2 : 1)});
    if (random_.chance(0.4F)) x_ = maker_.node("Relu", {maker_.node("Add", {convolve(x_, channels_), x_})});
    if (side_ < 4 || random_.chance(0.4F)) return;
    const std::int64_t window = 2 + below(4) / 3;  // the larger ones overlap
    x_ = maker_.node("MaxPool", {x_}, {{"kernel_shape", Shape{window, window}}, {"strides", Shape{2, 2}}});
    side_ = (side_ - window) / 2 + 1;
  }

  Random random_;
  ModelMaker maker_;
  std::string x_;
  std::int64_t channels_ = 0;
  std::int64_t side_ = 8;
};

std::vector<float> uniform(size_t count, float low, float high, Random& random) {
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return random.uniform(low, high); });
  return values;
}

struct SmallBox {
  SmallBox(int inputs, float pinned_share, Random& random) : lower(uniform(inputs, -1, 1, random)) {
    const float width = random.log_uniform(0.01F, 0.5F);
    for (const float low : lower) upper.push_back(random.chance(pinned_share) ? low : low + width);
  }

  std::vector<float> lower, upper;
};

/// All that one pass of a tile gives.
struct TileResults {
  std::vector<float> outputs, neurons, gradients;
};

/// At points of the box, with widths and weights, that depend on `seed` alone.
TileResults pass_through(simd::Tile& tile, const Dimensions& size, const SmallBox& box, std::uint64_t seed) {
  Random random(seed);
  const size_t lanes = tile.lanes();
  for (size_t at = 0; at < size.inputs * lanes; ++at)
    tile.inputs()[at] = random.chance(0.5F) ? box.lower[at / lanes] : box.upper[at / lanes];
  std::ranges::copy(uniform(size.kinks.size() * lanes, 0, random.chance(0.5F) ? 0 : 0.1F, random),
                    tile.widths());
  tile.forward({.neurons = NeuronReading::kPeak});
  const float* neurons = tile.neurons();
  TileResults results{{tile.outputs(), tile.outputs() + size.outputs * lanes},
                      {neurons, neurons + size.neurons * lanes}};
  std::ranges::copy(uniform(size.outputs * lanes, -1, 1, random), tile.output_weights());
  tile.backward();
  for (size_t at = 0; at < size.inputs * lanes; ++at)
    results.gradients.push_back(box.lower[at / lanes] < box.upper[at / lanes] ? tile.gradients()[at] : 0);
  return results;
}

/// The share of `actual` that is further from `expected` than rounding takes it.
double share_apart(const std::vector<float>& actual, const std::vector<float>& expected) {
  size_t apart = 0;
  for (size_t i = 0; i < actual.size(); ++i) apart += std::abs(actual[i] - expected[i]) < 1e-3F ? 0 : 1;
  return static_cast<double>(apart) / static_cast<double>(actual.size());
}

/// Each network runs in one of the processor's instruction sets.
class Skipping : public ::testing::Test {
 protected:
  static constexpr std::uint64_t kNetworks = 120;
  static constexpr std::uint64_t kPasses = 4;

  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  LaneEngine engine_for(std::uint64_t seed, bool skips) {
    hwy::SetSupportedTargetsForTest(targets_[seed % targets_.size()]);
    return {SparseNetwork(seed).draw(), pool_, skips};
  }

 private:
  ThreadPool pool_{1};
  std::vector<std::int64_t> targets_ = hwy::SupportedAndGeneratedTargets();
};

// One tile takes several boxes in turn, so each pass meets what the one before has left.
TEST_F(Skipping, ChangesNoBitOfOutputsNeuronsOrGradients) {
  double neurons = 0;
  double off = 0;
  for (std::uint64_t seed = 0; seed < kNetworks; ++seed) {
    SCOPED_TRACE(seed);
    const auto passes = [&](bool skips) {
      const LaneEngine engine = engine_for(seed, skips);
      Random random(seed);
      const std::unique_ptr<simd::Tile> tile = engine.make_tile();
      tile->enter();
      std::vector<TileResults> all;
      all.reserve(kPasses);
      for (std::uint64_t pass = 0; pass < kPasses; ++pass)
        all.push_back(
            pass_through(*tile, engine.dimensions(), {engine.dimensions().inputs, 0, random}, pass));
      return all;
    };
    const std::vector<TileResults> expected = passes(/*skips=*/false);
    const std::vector<TileResults> actual = passes(/*skips=*/true);
    for (size_t pass = 0; pass < kPasses; ++pass) {
      ASSERT_TRUE(actual[pass].outputs == expected[pass].outputs);
      ASSERT_TRUE(actual[pass].neurons == expected[pass].neurons);
      ASSERT_TRUE(actual[pass].gradients == expected[pass].gradients);
      neurons += static_cast<double>(expected[pass].neurons.size());
      off += static_cast<double>(std::ranges::count(expected[pass].neurons, 0.0F));
    }
  }
  EXPECT_GT(off / neurons, 0.3);
}

TEST_F(Skipping, AFoldChangesOnlyTheRounding) {
  std::uint64_t folds = 0;
  for (std::uint64_t seed = 0; seed < kNetworks; ++seed) {
    SCOPED_TRACE(seed);
    const LaneEngine engine = engine_for(seed, /*skips=*/true);
    const LaneEngine plain = engine_for(seed, /*skips=*/false);
    const Dimensions& size = engine.dimensions();
    Random random(seed);
    const SmallBox box(size.inputs, random.chance(0.5F) ? 0 : 0.8F, random);
    if (!simd::Fold::of(engine.program(), box.lower, box.upper)) continue;
    ++folds;
    const auto in_new_tile = [&](const LaneEngine& own, const SmallBox& bounds, std::uint64_t pass) {
      const std::unique_ptr<simd::Tile> tile = own.make_tile();
      tile->confine(bounds.lower, bounds.upper);
      tile->enter();
      return pass_through(*tile, size, bounds, pass);
    };
    for (std::uint64_t pass = 0; pass < kPasses; ++pass) {
      const TileResults expected = in_new_tile(plain, box, pass);
      // Another box leaves other values in the thread's memory.
      in_new_tile(plain, {size.inputs, 0, random}, pass);
      const TileResults actual = in_new_tile(engine, box, pass);
      ASSERT_EQ(share_apart(actual.outputs, expected.outputs), 0);
      ASSERT_EQ(share_apart(actual.neurons, expected.neurons), 0);
      ASSERT_LT(share_apart(actual.gradients, expected.gradients), 0.05);  // a kink may lie within rounding
    }
  }
  EXPECT_GT(folds, kNetworks / 3);
}

TEST_F(Skipping, ADeadNeuronTimesAnInfiniteWeightStaysNan) {
  constexpr std::int64_t kWidth = 64;
  ModelMaker maker;
  const std::string dead =
      maker.node("Relu", {maker.node("MatMul", {maker.input({1, 1}), maker.weights({1, kWidth}, -2, -1)})});
  const std::string y =
      maker.node("MatMul", {dead, maker.constant({kWidth, kWidth}, std::vector(kWidth * kWidth, INFINITY))});
  ThreadPool pool(1);
  LaneEngine engine(parse_model(maker.finish({y}), "m").graph.value(), pool);
  std::vector<float> outputs(kWidth);
  engine.evaluate({.lanes = 1, .inputs = std::vector{1.0F}, .outputs = outputs});
  EXPECT_TRUE(std::isnan(outputs[0]));
}

}  // namespace
}  // namespace harrow::testing
