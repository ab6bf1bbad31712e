#include "engine/ort/ort_samples.h"

#include <algorithm>
#include <cmath>
#include <exception>
#include <limits>

#include "support/error.h"
#include "support/random.h"

namespace harrow {
namespace {

constexpr double kUnlike = std::numeric_limits<double>::infinity();

bool reads_random_output(const Network& network) {
  return std::ranges::any_of(network.outputs, &Output::is_random);
}

/// A model may fail on a category that it does not know.
std::vector<double> with_known_categories(std::vector<double> point, const Model& model) {
  for (const auto& [input, keys] : model.categories)
    point[input] =
        std::ranges::min(keys, {}, [value = point[input]](double key) { return std::abs(key - value); });
  return point;
}

/// Where no last digit can flip a value, one point shows whether an engine is right.
size_t points_for(const Model& model) {
  if (!model.graph || model.has_open_sizes) return SIZE_MAX;

  return dimensions_of(*model.graph).is_large() && std::ranges::none_of(model.graph->nodes, &Node::flips)
             ? 1
             : OrtSamples::kPoints;
}

void apply_softmax(std::span<float> logits) {
  const float highest = std::ranges::max(logits);
  float total = 0;
  for (float& logit : logits) total += logit = std::exp(logit - highest);
  for (float& weight : logits) weight /= total;
}

}  // namespace

double relative_error(std::span<const float> outputs, std::span<const double> expected) {
  if (outputs.size() != expected.size()) return kUnlike;
  double largest = 1e-3;  // outputs that cancel to nearly nothing keep the rounding errors of their terms
  double furthest = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!std::isfinite(expected[i])) continue;
    largest = std::max(largest, std::abs(expected[i]));
    furthest = std::isnan(outputs[i]) ? kUnlike : std::max(furthest, std::abs(expected[i] - outputs[i]));
  }
  return furthest / largest;
}

std::vector<double> usual_point(const Model& model, size_t index) {
  Random random(index);
  std::vector<double> point(model.input_count());
  std::ranges::generate(point, [&] { return random.uniform(); });
  return with_known_categories(std::move(point), model);
}

OrtSamples::OrtSamples(std::shared_ptr<const Replayer> replayer, size_t count, const Points& point_at)
    : replayer_(std::move(replayer)), has_open_sizes_(replayer_->model().has_open_sizes) {
  const Model& model = replayer_->model();
  const size_t wanted = points_for(model);
  std::exception_ptr failure;
  size_t most = 0;
  bool random = !model.graph && std::ranges::any_of(model.networks, reads_random_output);
  for (size_t index = 0; index < count && results_.size() < wanted; ++index) {
    try {
      const std::vector<Tensor> inputs =
          replayer_->shape_inputs(with_known_categories(point_at(index), model));
      std::vector<Tensor> outputs = replayer_->run(inputs);
      if (!model.graph && results_.size() < kPoints) random = random || replayer_->run(inputs) != outputs;
      for (const double value : point_of(inputs)) points_.push_back(static_cast<float>(value));
      if (results_.emplace_back(flatten(outputs)).size() < most) continue;
      most = results_.back().size();
      outputs_ = std::move(outputs);
    } catch (const ModelTooSlow&) {
      throw;
    } catch (const InputError&) {
      failure = std::current_exception();
    }
  }
  if (results_.empty()) std::rethrow_exception(failure);
  if (random)
    reject(model.name(),
           "the model draws random numbers, so no finding could be replayed; export it in evaluation mode");
}

OrtSamples::OrtSamples(const Model& model)
    : OrtSamples(std::make_shared<const Replayer>(std::make_shared<const Model>(model)), kPoints,
                 [&](size_t index) { return usual_point(model, index); }) {}

OrtSamples::OrtSamples(std::shared_ptr<const Replayer> replayer, std::span<const double> point,
                       std::vector<Tensor> outputs)
    : replayer_(std::move(replayer)),
      has_open_sizes_(false),
      outputs_(std::move(outputs)),
      points_(point.begin(), point.end()),
      results_{flatten(outputs_)} {}

bool OrtSamples::one_is_enough(const Model& model) {
  return points_for(model) == 1;
}

bool OrtSamples::are_finite() const {
  return std::ranges::all_of(results_,
                             [](const std::vector<double>& outputs) { return all_finite(outputs); });
}

double OrtSamples::error_of(Engine& engine, bool on_logits) const {
  const auto width = static_cast<size_t>(engine.dimensions().outputs);
  std::vector<float> outputs(results_.size() * width);
  engine.evaluate({.lanes = static_cast<int>(results_.size()), .inputs = points_, .outputs = outputs});
  std::vector<double> errors;
  for (const std::vector<double>& expected : results_) {
    const std::span<float> own = std::span(outputs).subspan(errors.size() * width, width);
    if (on_logits) apply_softmax(own);
    errors.push_back(
        relative_error(has_open_sizes_ ? own.first(std::min(width, expected.size())) : own, expected));
  }
  std::ranges::sort(errors);
  return errors[errors.size() / 2];
}

}  // namespace harrow
