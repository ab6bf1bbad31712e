#include "search/coarse_error.h"

#include <algorithm>
#include <cmath>

#include "stepper/smoothing.h"

namespace harrow {
namespace {

/// For each row, the step from its centre to the corner that raises a random sum of its outputs.
class LongSteps {
 public:
  LongSteps(Engine& engine, std::span<Row* const> rows)
      : engine_(engine), rows_(rows), weights_(rows.size() * engine.dimensions().outputs) {
    for (const Row* row : rows)
      std::ranges::copy(point_in(*row->domain()->hull(), *row->domain()->centre()),
                        std::back_inserter(centres_));
    std::ranges::generate(weights_, [random = Random(0)]() mutable { return random.uniform(-1, 1); });
    gradients_ = gradients(/*coarse=*/false);
    corners_ = corners_along(gradients_);
  }

  /// What the true gradients promise for the steps, and for those that coarse ones would take.
  [[nodiscard]] double gain() const { return gain_at(corners_); }
  [[nodiscard]] double coarse_gain() const { return gain_at(corners_along(gradients(/*coarse=*/true))); }

  /// At the corners.
  [[nodiscard]] std::vector<float> outputs(bool coarse) const {
    std::vector<float> outputs(weights_.size());
    engine_.evaluate({.lanes = lanes(),
                      .inputs = corners_,
                      .outputs = outputs,
                      .coarse = coarse,
                      .anchors = coarse ? centres_ : std::span<const float>()});
    return outputs;
  }

 private:
  [[nodiscard]] int lanes() const { return static_cast<int>(rows_.size()); }

  [[nodiscard]] std::vector<float> gradients(bool coarse) const {
    std::vector<float> outputs(weights_.size());
    std::vector<float> gradients(centres_.size());
    engine_.evaluate({.lanes = lanes(),
                      .inputs = centres_,
                      .outputs = outputs,
                      .gradients = gradients,
                      .output_weights = weights_,
                      .coarse = coarse});
    return gradients;
  }

  [[nodiscard]] std::vector<float> corners_along(std::vector<float> directions) const {
    const size_t inputs = engine_.dimensions().inputs;
    for (size_t lane = 0; lane < rows_.size(); ++lane)
      take_corner(*rows_[lane]->domain()->hull(), std::span(directions).subspan(lane * inputs, inputs));
    return directions;
  }

  [[nodiscard]] double gain_at(const std::vector<float>& points) const {
    double gain = 0;
    for (size_t i = 0; i < points.size(); ++i) gain += gradients_[i] * (points[i] - centres_[i]);
    return gain;
  }

  Engine& engine_;
  std::span<Row* const> rows_;
  std::vector<float> weights_, centres_, gradients_, corners_;
};

}  // namespace

float measure_coarse_error(Engine& engine, std::span<Row* const> rows) {
  constexpr float kLeastError = 0.03F;
  constexpr float kLeastShare = 0.004F;  // of the largest output, where that makes it less
  constexpr float kSafety = 3;           // a margin has two outputs, and other points may be worse
  constexpr double kLeastGain = 0.95;
  const LongSteps steps(engine, rows);
  // A bfloat16 has a scale for each value, so only bytes can lose a part of the gradient whole.
  if (engine.anchor_bytes() > 0 && steps.coarse_gain() < kLeastGain * steps.gain()) return INFINITY;
  const std::vector<float> precise = steps.outputs(/*coarse=*/false);
  const std::vector<float> rough = steps.outputs(/*coarse=*/true);
  float error = 0;
  if (rows[0]->query().spec().formula.task) {
    constexpr double kLeastTaskError = 1e-3;
    const size_t width = engine.dimensions().outputs;
    for (size_t lane = 0; lane < rows.size(); ++lane) {
      const auto margin_of = [&](const std::vector<float>& all) {
        return rows[lane]->query().spec().formula.task->read(
            std::vector<double>(&all[lane * width], &all[lane * width] + width));
      };
      const double margin = margin_of(precise);
      // Far from 0, such a margin may be a sum over many outputs, whose error shrinks with it.
      if (std::isfinite(margin))
        error = std::max(error, static_cast<float>(std::max(kSafety * std::abs(margin_of(rough) - margin) /
                                                                std::max(std::abs(margin), 1.0),
                                                            kLeastTaskError)));
    }
    return error;
  }
  for (size_t i = 0; i < precise.size(); ++i) {
    if (!std::isfinite(precise[i])) continue;
    if (!std::isfinite(rough[i])) return INFINITY;
    error = std::max({error, kSafety * std::abs(rough[i] - precise[i]),
                      std::min(kLeastError, kLeastShare * std::abs(precise[i]))});
  }

  return error;
}

}  // namespace harrow
