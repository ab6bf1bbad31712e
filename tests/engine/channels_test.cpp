// The parts of simd's layout for wide layers, each against plain loops.

#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <map>
#include <utility>

#include "engine/agreement.h"
#include "engine/simd/channels/product.h"
#include "engine/simd/channels/winograd.h"
#include "engine/simd/layout.h"
#include "model/indices.h"
#include "model/model.h"
#include "testing/model_maker.h"

namespace harrow::testing {
namespace {

using namespace simd::channels;

std::int64_t between(std::int64_t least, std::int64_t most, Random& random) {
  return least + static_cast<std::int64_t>(random.below(most - least + 1));
}

std::vector<float> noise(std::int64_t count, float size, Random& random) {
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return size * random.uniform(-1, 1); });
  return values;
}

std::vector<float> plus(std::vector<float> values, const std::vector<float>& more, float times = 1) {
  for (size_t i = 0; i < values.size(); ++i) values[i] += times * more[i];
  return values;
}

/// As a share of the Euclidean length of `expected`.
double distance(const std::vector<float>& actual, const std::vector<float>& expected) {
  double squares = 0;
  double all = 1e-60;
  for (size_t i = 0; i < expected.size(); ++i) {
    squares += std::pow(double{actual[i]} - expected[i], 2);
    all += std::pow(double{expected[i]}, 2);
  }
  return std::sqrt(squares / all);
}

/// Of each element, in row-major order.
std::vector<std::int64_t> places_in(const View& view) {
  std::vector<std::int64_t> places = {view.offset};
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    std::vector<std::int64_t> next;
    for (const std::int64_t place : places)
      std::ranges::copy(sequence(view.shape[axis], place, view.strides[axis]), std::back_inserter(next));
    places = next;
  }
  return places;
}

TEST(Views, AReshapeKeepsEachElementInItsPlace) {
  int kept = 0;
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    Random random(seed);
    Shape factors(6);
    std::ranges::generate(factors, [&] { return between(1, 3, random); });
    const auto grouped = [&] {
      Shape shape = {1};
      for (const std::int64_t factor : factors)
        (random.chance(0.5F) ? shape.emplace_back(1) : shape.back()) *= factor;
      return shape;
    };
    const Shape shape = grouped();
    Order order = row_major(shape.size());
    std::swap(order[random.below(order.size())], order[random.below(order.size())]);
    View view = View::dense(0, shape, order);
    if (random.chance(0.3F)) view.strides[random.below(shape.size())] *= between(0, 2, random);
    if (random.chance(0.3F)) std::swap(factors[0], factors[random.below(factors.size())]);
    const std::optional<View> reshaped = view.reshaped(grouped());
    ASSERT_TRUE(reshaped || !view.lies_in(row_major(shape.size()))) << seed;
    ASSERT_TRUE(!reshaped || places_in(*reshaped) == places_in(view)) << seed;
    kept += reshaped && !view.lies_in(row_major(shape.size())) ? 1 : 0;
  }
  EXPECT_GT(kept, 200);
}

Convolution random_convolution(Random& random) {
  const std::int64_t kind = between(0, 3, random);  // any, 3 x 3, pointwise, or depthwise
  Convolution layer{.images = between(1, 2, random),
                    .groups = kind == 1 ? 1 : between(1, kind == 3 ? 40 : 2, random)};
  layer.depth = layer.groups * (kind == 3 ? 1 : between(1, 40, random));
  layer.width = layer.groups * (kind == 3 ? 1 : between(1, 40, random));
  for (const size_t axis : {0, 1}) {
    Window& window = layer.window;
    window.kernel[axis] = kind == 1 ? 3 : (kind == 2 ? 1 : between(1, 4, random));
    if (kind % 3 == 0) window.stride[axis] = between(1, 3, random);
    if (kind % 3 == 0) window.dilation[axis] = between(1, 2, random);
    if (kind != 2) window.pad_before[axis] = between(-1, 2, random);
    layer.output[axis] = between(1, 11, random);
    layer.input[axis] = kind == 2 ? layer.output[axis]
                                  : std::max<std::int64_t>(layer.reach(axis) - between(-1, 3, random), 1);
  }
  layer.filter = [filter = Filter{share(noise(layer.weights(), 1, random)), random.chance(0.5F)}] {
    return filter;
  };
  layer.bias = share(noise(layer.width, 1, random));
  return Product::in_lines(layer);
}

std::vector<float> convolve_plainly(const Convolution& layer, const std::vector<float>& source) {
  const Filter filter = layer.filter();
  const std::int64_t depth = layer.depth / layer.groups;
  const std::int64_t width = layer.width / layer.groups;
  std::vector<float> result(layer.pixels() * layer.width);
  for (size_t i = 0; i < result.size(); ++i) result[i] = (*layer.bias)[i % layer.width];
  for (const Link& link : links_of(layer.window, {1, 1, layer.input[0], layer.input[1]},
                                   {1, 1, layer.output[0], layer.output[1]})) {
    for (std::int64_t image = 0; image < layer.images; ++image) {
      const float* pixel = &source[(image * layer.input[0] * layer.input[1] + link.input) * layer.depth];
      float* sums = &result[(image * layer.output[0] * layer.output[1] + link.output) * layer.width];
      for (std::int64_t output = 0; output < layer.width; ++output) {
        const std::int64_t first = output / width * depth;
        for (std::int64_t input = 0; input < depth; ++input) {
          const std::int64_t pair =
              filter.has_outputs_first ? output * depth + input : (first + input) * width + output % width;
          sums[output] += pixel[first + input] * (*filter.weights)[pair * layer.window.taps() + link.tap];
        }
      }
    }
  }
  return result;
}

/// A Product of the forward pass, with bands of a random size.
class ProductTrial {
 public:
  ProductTrial(const Convolution& layer, Method::Kind exact, Random& random)
      : target_(layer.pixels() * layer.width),
        product_(layer,
                 {{exact, between(1, layer.output[0], random)},
                  {Method::Kind::kBytes, between(1, layer.output[0], random)}},
                 View::dense(0, {layer.images * layer.input[0] * layer.input[1] * layer.depth}, {0}),
                 View::dense(1, {std::ssize(target_)}, {0}), /*adds=*/false),
        anchor_(product_.anchor_at(0)) {}

  [[nodiscard]] std::int64_t inputs() const { return product_.sources[0].size(); }

  std::vector<float> run(std::vector<float> source, Precision precision) {
    std::int64_t done = 0;
    product_.run(
        {.buffers = {source.data(), target_.data()}, .precision = precision, .anchor = anchor_.data()},
        [&](Range range) { EXPECT_EQ(std::exchange(done, range.end), range.begin); });
    EXPECT_EQ(done, target_.size());
    return target_;
  }

 private:
  std::vector<float> target_;
  Product product_;
  std::vector<Half> anchor_;
};

/// Each seed runs in one of the processor's instruction sets.
class Products : public ::testing::Test {
 protected:
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  Random begin(std::uint64_t seed) {
    hwy::SetSupportedTargetsForTest(targets_[seed % targets_.size()]);
    return Random(seed);
  }

 private:
  std::vector<std::int64_t> targets_ = hwy::SupportedAndGeneratedTargets();
};

TEST_F(Products, EachMethodInFloat32GivesThePlainSums) {
  using enum Method::Kind;
  std::map<Method::Kind, int> tried;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Random random = begin(seed);
    const Convolution layer = random_convolution(random);
    for (const Method::Kind kind : {kDirect, kUnpacked, kWinograd}) {
      if (kind == kUnpacked ? !layer.is_pointwise() || layer.groups > 1
                            : kind == kWinograd && !Winograd::covers(layer))
        continue;
      ++tried[kind];
      ProductTrial trial(layer, kind, random);
      const std::vector<float> source = noise(trial.inputs(), 1, random);
      ASSERT_LT(distance(trial.run(source, Precision::kExact), convolve_plainly(layer, source)), 1e-5)
          << seed;
    }
  }
  EXPECT_GT(std::min(tried[kUnpacked], tried[kWinograd]), 30);
}

// The change is a hundredth of the values, so rounding those to bytes would be off by half of it.
TEST_F(Products, BytesHoldASmallChangeFromTheAnchor) {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Random random = begin(seed);
    const Convolution layer = random_convolution(random);
    ProductTrial trial(layer, Method::Kind::kDirect, random);
    const std::vector<float> anchor = noise(trial.inputs(), 1, random);
    const std::vector<float> before = convolve_plainly(layer, anchor);
    ASSERT_LT(distance(trial.run(anchor, Precision::kAnchoring), before), 1e-5) << seed;
    const std::vector<float> moved = plus(anchor, noise(trial.inputs(), 0.01F, random));
    const std::vector<float> after = convolve_plainly(layer, moved);
    ASSERT_LT(distance(trial.run(moved, Precision::kCoarse), after), 0.02 * distance(before, after) + 5e-4)
        << seed;
  }
}

// Scaling a channel, and its weights the other way, changes nothing in float32.
TEST_F(Products, BytesDoNotDependOnTheScaleOfAChannel) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random = begin(seed);
    Convolution layer = random_convolution(random);
    const Filter plain = layer.filter();
    const std::int64_t depth = layer.depth / layer.groups;
    const std::int64_t run = layer.window.taps() * (plain.has_outputs_first ? 1 : layer.width / layer.groups);
    std::vector<float> weights = *plain.weights;
    for (std::int64_t i = 0; i < layer.weights(); ++i) weights[i] /= i / run % depth == 0 ? 1024 : 1;
    const auto change_with = [&](const Filter& filter, float scale) {
      Random own(seed);
      layer.filter = [=] { return filter; };
      ProductTrial trial(layer, Method::Kind::kDirect, own);
      std::vector<float> change = noise(trial.inputs(), 1, own);
      for (size_t i = 0; i < change.size(); i += depth) change[i] *= scale;
      trial.run(std::vector<float>(change.size()), Precision::kAnchoring);
      return trial.run(change, Precision::kCoarse);
    };
    ASSERT_LT(distance(change_with({share(weights), plain.has_outputs_first}, 1024), change_with(plain, 1)),
              1e-6)
        << seed;
  }
}

TEST(Convolutions, SumsOfSignsKeepTheirTies) {
  for (std::uint64_t seed = 0; seed < 24 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    // Each output has a magnitude of its own, which keeps sums exact. One weight may stray from it.
    const auto weights = [&](std::int64_t count, const auto& output_of) {
      std::vector<float> all(count);
      for (std::int64_t i = 0; i < count; ++i)
        all[i] = std::ldexp(static_cast<float>(between(-1, 1, random)), static_cast<int>(output_of(i) % 3));
      if (seed % 4 == 3) all[random.below(count)] = 7;
      return all;
    };
    const std::int64_t groups = between(1, 2, random);
    const std::int64_t taps = between(1, 3, random);
    const std::int64_t terms = 64 / groups * taps * taps;
    ModelMaker maker;
    const std::string filter = maker.constant({64, 64 / groups, taps, taps},
                                              weights(64 * terms, [&](std::int64_t i) { return i / terms; }));
    const std::string bias = maker.constant({64}, weights(64, [](std::int64_t i) { return i; }));
    std::string x = maker.node("Sign", {maker.input({1, 64, 18, 18})});
    x = maker.node("Conv", {x, filter, bias},
                   {{"group", static_cast<int>(groups)}, {"pads", Shape(4, between(0, 1, random))}});
    x = maker.node("Transpose", {maker.node("Sign", {x})}, {{"perm", Shape{0, 2, 3, 1}}});
    const std::string matrix =
        maker.constant({64, 96}, weights(64 * 96, [](std::int64_t i) { return i % 96; }));
    expect_engines_agree(maker.finish({maker.node("Sign", {maker.node("MatMul", {x, matrix})})}),
                         {.lanes = 2, .differentiable = false});
  }
}

TEST(Convolutions, OnlySignsTimesSignsAreExactInBytes) {
  if (!Processor::here().is_served()) GTEST_SKIP() << "this processor has no fast products of bytes";
  std::vector<float> weights(512 * 512, -0.3F);
  Convolution layer{.input = {256, 1}, .output = {256, 1}, .depth = 512, .width = 512, .keeps_ties = true};
  layer.filter = [&] { return Filter{share(std::vector(weights))}; };
  EXPECT_EQ(methods_for(layer).coarse.kind, Method::Kind::kDirect);
  layer.reads_signs = true;
  EXPECT_EQ(methods_for(layer).exact.kind, Method::Kind::kSigns);
  weights.back() = 0.2F;
  EXPECT_EQ(methods_for(layer).coarse.kind, Method::Kind::kDirect);
}

TEST(Convolutions, EnginesAgreeOnAnyWindowAndItsTranspose) {
  for (std::uint64_t seed = 0; seed < 160 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const auto pair = [&](std::int64_t least, std::int64_t most) {
      return Shape{between(least, most, random), between(least, most, random)};
    };
    const std::int64_t groups = between(1, 2, random);
    const Shape channels = pair(1, 18);
    const Shape sides = pair(7, 10);
    const Shape kernel = pair(1, 4);
    const bool transposes = seed % 2 == 0;
    ModelMaker maker(17, seed);
    const std::string x = maker.input({between(1, 2, random), groups * channels[0], sides[0], sides[1]});
    const std::string weights = maker.weights(
        {groups * channels[transposes ? 0 : 1], channels[transposes ? 1 : 0], kernel[0], kernel[1]});
    Shape pads(4);
    std::ranges::generate(pads, [&] { return between(0, 2, random); });
    const Attributes window = {{"strides", pair(1, 3)},
                               {"dilations", pair(1, 2)},
                               {"pads", pads},
                               {"group", static_cast<int>(groups)}};
    expect_engines_agree(
        maker.finish({maker.node(transposes ? "ConvTranspose" : "Conv",
                                 {x, weights, maker.weights({groups * channels[1]})}, window)}),
        {.lanes = 3, .differentiable = false});
  }
}

/// Layers of all kinds on a picture whose sides no stride divides. It is wide enough to be worth bytes.
class WideNetwork {
 public:
  explicit WideNetwork(std::uint64_t seed) : random_(seed), maker_(20, seed) {
    x_ = maker_.input({1, channels_, side_, side_});
    convolve(between(48, 80, random_), between(2, 5, random_), between(1, 2, random_));
    for (int blocks = 0; blocks < 4; ++blocks) add_block();
    const std::string means = maker_.node("Flatten", {maker_.node("GlobalAveragePool", {x_})});
    bytes = maker_.finish({dense(means, channels_, 10)});
  }

  std::string bytes;

 private:
  std::string dense(const std::string& x, std::int64_t depth, std::int64_t width) {
    const float size = 2 / std::sqrt(static_cast<float>(depth));
    return maker_.node("MatMul", {x, maker_.weights({depth, width}, -size, size)});
  }

  void convolve(std::int64_t width, std::int64_t kernel, std::int64_t stride, std::int64_t groups = 1) {
    const std::int64_t terms = channels_ / groups * kernel * kernel;
    const float size = 2 / std::sqrt(static_cast<float>(terms));
    x_ = maker_.node("Conv",
                     {x_, maker_.weights({width, channels_ / groups, kernel, kernel}, -size, size),
                      maker_.weights({width}, -0.1F, 0.1F)},
                     {{"strides", Shape(2, stride)},
                      {"pads", Shape{kernel / 2, kernel / 2, (kernel - 1) / 2, (kernel - 1) / 2}},
                      {"group", static_cast<int>(groups)}});
    x_ = maker_.node(std::array{"Relu", "Gelu", "HardSwish"}.at(random_.below(3)), {x_});
    channels_ = width;
    side_ = (side_ - 1) / stride + 1;
  }

  void attend() {
    constexpr std::int64_t kHeads = 3;
    constexpr std::int64_t kHead = 20;
    const std::int64_t tokens = side_ * side_;
    const auto reshape = [&](const std::string& x, const Shape& shape) {
      return maker_.node("Reshape", {x, maker_.integers(shape)});
    };
    const auto turn = [&](const std::string& x, const Shape& axes) {
      return maker_.node("Transpose", {x}, {{"perm", axes}});
    };
    const std::string rows = turn(reshape(x_, {1, channels_, tokens}), {0, 2, 1});
    const std::string plain = maker_.node(
        "LayerNormalization", {rows, maker_.weights({channels_}, 0.3F, 0.6F), maker_.weights({channels_})});
    const std::string all =
        turn(reshape(dense(plain, channels_, 3 * kHeads * kHead), {tokens, 3, kHeads, kHead}), {1, 2, 0, 3});
    const std::vector<std::string> parts = maker_.nodes("Split", {all}, {{"num_outputs", 3}}, 3);
    const std::string scores = maker_.node(
        "Mul",
        {maker_.node("MatMul", {parts[0], turn(parts[1], {0, 1, 3, 2})}), maker_.constant({}, {0.2F})});
    const std::string mixed = maker_.node("MatMul", {maker_.node("Softmax", {scores}), parts[2]});
    const std::string joined =
        dense(reshape(turn(mixed, {0, 2, 1, 3}), {1, tokens, kHeads * kHead}), kHeads * kHead, channels_);
    x_ = reshape(turn(maker_.node("Add", {rows, joined}), {0, 2, 1}), {1, channels_, side_, side_});
  }

  void add_block() {
    const std::string before = x_;
    switch (random_.below(6)) {
      case 0: return convolve(between(48, 80, random_), between(1, 3, random_), 2);
      case 1: return convolve(channels_, 2 * between(1, 2, random_) + 1, between(1, 2, random_), channels_);
      case 2: return attend();
      case 3:
        x_ = maker_.node("Mul", {x_, maker_.node("Sigmoid", {maker_.node("GlobalAveragePool", {x_})})});
        return;
      case 4:
        convolve(channels_, 1, 1);
        x_ = maker_.node("Concat", {x_, before}, {{"axis", 1}});
        channels_ *= 2;
        return;
      default: convolve(channels_, 3, 1); x_ = maker_.node("Add", {x_, before});
    }
  }

  Random random_;
  ModelMaker maker_;
  std::string x_;
  std::int64_t channels_ = 3;
  std::int64_t side_ = 13;
};

TEST(WideNetworks, EnginesAgree) {
  for (std::uint64_t seed = 0; seed < 12 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    expect_engines_agree(WideNetwork(seed).bytes, {.lanes = 5, .unlucky_share = 0.2});
  }
}

struct CoarseTrial {
  struct Results {
    std::vector<float> outputs, gradients;
  };

  explicit CoarseTrial(std::uint64_t seed)
      : random(seed),
        engine(simd::make_engine(parse_model(WideNetwork(seed).bytes, "m").graph.value(),
                                 simd::Layout::kChannels, pool)) {}

  /// It is coarse if there is an `anchor`.
  Results run(const std::vector<float>& point, const std::vector<float>& anchor = {}) {
    Results results{std::vector<float>(weights.size()), std::vector<float>(point.size())};
    engine->evaluate({.lanes = 1,
                      .inputs = point,
                      .outputs = results.outputs,
                      .gradients = results.gradients,
                      .output_weights = weights,
                      .coarse = !anchor.empty(),
                      .anchors = anchor});
    return results;
  }

  Random random;
  ThreadPool pool{1};
  std::unique_ptr<SimdEngine> engine;
  std::vector<float> weights = noise(engine->dimensions().outputs, 1, random);
};

TEST(WideNetworks, ACoarsePassHasNearlyTheChangeAndTheGradientOfAnExactOne) {
  if (!Processor::here().is_served()) GTEST_SKIP() << "this processor has no coarse passes";
  int rounding = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CoarseTrial trial(seed);
    const std::vector<float> anchor = noise(trial.engine->dimensions().inputs, 1, trial.random);
    const CoarseTrial::Results before = trial.run(anchor);
    std::vector<float> moved = anchor;
    for (size_t i = 0; i < moved.size(); ++i) moved[i] += std::copysign(0.02F, before.gradients[i]);
    const CoarseTrial::Results exact = trial.run(moved);
    const CoarseTrial::Results coarse = trial.run(moved, anchor);
    EXPECT_LT(distance(plus(coarse.outputs, before.outputs, -1), plus(exact.outputs, before.outputs, -1)),
              0.06)
        << seed;
    EXPECT_LT(distance(coarse.gradients, exact.gradients), 0.12) << seed;
    rounding += coarse.outputs != exact.outputs ? 1 : 0;
  }
  EXPECT_GT(rounding, 30);
}

TEST(WideNetworks, ValuesThatNoAnchorCanHoldAreComputedExactly) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    CoarseTrial trial(seed);
    const std::vector<float> anchor = noise(trial.engine->dimensions().inputs, 1e7F, trial.random);
    const std::vector<float> moved = plus(anchor, noise(std::ssize(anchor), 1e4F, trial.random));
    EXPECT_LT(distance(trial.run(moved, anchor).outputs, trial.run(moved).outputs), 1e-5) << seed;
  }
}

}  // namespace
}  // namespace harrow::testing
