#include "engine/agreement.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <fmt/format.h>
#include <algorithm>
#include <cmath>

#include "engine/choice.h"
#include "engine/ort/ort_engine.h"
#include "engine/simd/layout.h"
#include "support/random.h"

namespace harrow::testing {
namespace {

using Values = std::vector<float>;

struct Results {
  Values outputs, gradients, neurons, differences;
};

Values draw(size_t count, float low, float high, Random& random) {
  Values values(count);
  for (float& value : values) value = random.uniform(low, high);
  return values;
}

class Trial {
 public:
  Trial(const Dimensions& size, const Expectations& expectations)
      : expectations_(expectations), lanes_(expectations.lanes) {
    Random random(size.inputs);
    inputs_ = draw(lanes_ * size.inputs, expectations.low, expectations.high, random);
    weights_ = draw(lanes_ * size.outputs, -1, 1, random);
    widths_ = draw(lanes_ * size.kinks.size(), -0.3F, 1, random);
    for (float& width : widths_) width = width < 0.05F ? 0 : width;
    direction_ = draw(inputs_.size(), -1, 1, random);
  }

  Results run(Engine& engine) const { return run(engine, inputs_, widths_); }

  /// Compares lane by lane, relative to the largest value of all.
  void expect_close(const Values& actual, const Values& expected, double tolerance, const char* what) const {
    ASSERT_EQ(actual.size(), expected.size()) << what;
    const size_t width = expected.size() / lanes_;
    double scale = 1e-30;
    for (const float value : expected) scale = std::max<double>(scale, std::abs(value));
    int wrong = 0;
    for (size_t lane = 0; lane < lanes_; ++lane) {
      bool close = true;
      for (size_t i = lane * width; i < (lane + 1) * width; ++i)
        close = close && std::abs(actual[i] - expected[i]) <= tolerance * scale;
      wrong += close ? 0 : 1;
    }
    EXPECT_LE(wrong, expectations_.unlucky_share * static_cast<double>(lanes_)) << what;
  }

  /// Along one random direction in each lane. Kinks are crossed often, so the median lane decides.
  void expect_true_gradient(Engine& engine) const {
    const float step = 2.5e-4F * (expectations_.high - expectations_.low);
    const auto height = [&](float distance) {
      Values moved = inputs_;
      for (size_t i = 0; i < moved.size(); ++i) moved[i] += distance * direction_[i];
      return dot(run(engine, moved, {}).outputs, weights_);
    };
    const std::vector<double> slopes = dot(run(engine, inputs_, {}).gradients, direction_);
    const std::vector<double> above = height(step);
    const std::vector<double> below = height(-step);
    std::vector<double> errors;
    double scale = 1e-30;
    for (size_t lane = 0; lane < lanes_; ++lane) {
      errors.push_back(std::abs((above[lane] - below[lane]) / (2 * step) - slopes[lane]));
      scale += std::abs(slopes[lane]) / static_cast<double>(lanes_);
    }
    std::ranges::sort(errors);
    EXPECT_LT(errors[lanes_ / 2] / scale, 0.03) << "finite differences in " << engine.name();
  }

 private:
  Results run(Engine& engine, const Values& inputs, const Values& widths) const {
    Results results{Values(weights_.size()), Values(inputs.size()),
                    Values(lanes_ * engine.dimensions().neurons)};
    engine.evaluate({static_cast<int>(lanes_), inputs, results.outputs, results.gradients, weights_, widths,
                     results.neurons});
    const size_t pairs = lanes_ / 2;
    results.differences.resize(pairs * engine.dimensions().kinks.size());
    Values outputs(2 * pairs * engine.dimensions().outputs);
    if (results.differences.empty()) return results;
    engine.evaluate({.lanes = static_cast<int>(2 * pairs),
                     .inputs = std::span(inputs).first(2 * pairs * engine.dimensions().inputs),
                     .outputs = outputs,
                     .differences = results.differences});
    std::ranges::replace_if(results.differences, [](float value) { return !std::isfinite(value); }, 0);
    return results;
  }

  [[nodiscard]] std::vector<double> dot(const Values& left, const Values& right) const {
    std::vector<double> sums(lanes_, 0);
    for (size_t i = 0; i < left.size(); ++i)
      sums[i / (left.size() / lanes_)] += static_cast<double>(left[i]) * right[i];
    return sums;
  }

  Expectations expectations_;
  size_t lanes_;
  Values inputs_, weights_, widths_, direction_;
};

}  // namespace

void expect_engines_agree(const std::string& model_bytes, const Expectations& expectations) {
  static ThreadPool pool(2);
  const Hardware hardware{pool};
  const auto model = std::make_shared<const Model>(parse_model(model_bytes, "test.onnx"));
  ASSERT_EQ(model->obstacle, "");
  const std::unique_ptr<Engine> torch = make_engine("torch", model->graph.value(), hardware);
  const Trial trial(torch->dimensions(), expectations);
  OrtEngine ort(*model, OrtSamples(*model), pool);
  const Results reference = trial.run(ort);
  const Results by_torch = trial.run(*torch);
  trial.expect_close(by_torch.outputs, reference.outputs, 1e-4, "torch's outputs");
  if (expectations.differentiable) trial.expect_true_gradient(*torch);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const simd::Layout layout : {simd::Layout::kLanes, simd::Layout::kChannels}) {
      SCOPED_TRACE(fmt::format("{}, {}", hwy::TargetName(target), simd::name_of(layout)));
      const std::unique_ptr<Engine> simd = simd::make_engine(*model->graph, layout, pool);
      const Results by_simd = trial.run(*simd);
      trial.expect_close(by_simd.outputs, reference.outputs, 1e-4, "simd's outputs");
      trial.expect_close(by_simd.neurons, by_torch.neurons, 1e-4, "neurons");
      trial.expect_close(by_simd.gradients, by_torch.gradients, 1e-3, "gradients");
      // Of a large layer, that layout takes a sample.
      const bool samples = layout == simd::Layout::kChannels && simd->dimensions().values > 1 << 17;
      trial.expect_close(by_simd.differences, by_torch.differences, samples ? 0.05 : 1e-3, "differences");
      if (expectations.differentiable) trial.expect_true_gradient(*simd);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace harrow::testing
