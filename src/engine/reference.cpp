#include "engine/reference.h"

#include <algorithm>
#include <cmath>
#include <exception>
#include <limits>

#include "harrow/error.h"
#include "support/random.h"

namespace harrow {
namespace {

constexpr double kUnlike = std::numeric_limits<double>::infinity();

std::vector<std::vector<double>> random_points(const Model& model) {
  Random random(0);
  std::vector points(Reference::kPoints, std::vector<double>(model.input_count()));
  for (std::vector<double>& point : points) std::ranges::generate(point, [&] { return random.uniform(); });
  return points;
}

void apply_softmax(std::span<float> logits) {
  const float highest = std::ranges::max(logits);
  float total = 0;
  for (float& logit : logits) total += logit = std::exp(logit - highest);
  for (float& weight : logits) weight /= total;
}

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

}  // namespace

Reference::Reference(const Model& model, const std::vector<std::vector<double>>& points)
    : replayer_(std::make_shared<const Replayer>(model)) {
  std::exception_ptr failure;
  size_t most = 0;
  for (const std::vector<double>& point : points) {
    try {
      const std::vector<Tensor> inputs = replayer_->shape_inputs(point);
      std::vector<Tensor> outputs = replayer_->run(inputs);
      for (const double value : flatten(inputs)) points_.push_back(static_cast<float>(value));
      if (results_.emplace_back(flatten(outputs)).size() < most) continue;
      most = results_.back().size();
      outputs_ = std::move(outputs);
    } catch (const InputError&) {
      failure = std::current_exception();
    }
  }
  if (results_.empty()) std::rethrow_exception(failure);
}

Reference::Reference(const Model& model) : Reference(model, random_points(model)) {}

double Reference::error_of(Engine& engine, bool on_logits) const {
  const auto width = static_cast<size_t>(engine.dimensions().outputs);
  std::vector<float> outputs(results_.size() * width);
  engine.evaluate({.lanes = static_cast<int>(results_.size()), .inputs = points_, .outputs = outputs});
  std::vector<double> errors;
  for (const std::vector<double>& expected : results_) {
    const std::span<float> own = std::span(outputs).subspan(errors.size() * width, width);
    if (on_logits) apply_softmax(own);
    errors.push_back(relative_error(own, expected));
  }
  std::ranges::sort(errors);
  return errors[errors.size() / 2];
}

}  // namespace harrow
