#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "property/task_property.h"
#include "support/error.h"
#include "support/random.h"

namespace harrow {
namespace {

double dot(std::span<const double> left, std::span<const double> right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

/// 0 if either has no direction.
double cosine_between(std::span<const double> left, std::span<const double> right) {
  const double lengths = std::sqrt(dot(left, left)) * std::sqrt(dot(right, right));
  return lengths > 0 ? dot(left, right) / lengths : 0;
}

/// The cosine has no slope at the original itself. Any direction that the model amplifies leads away from
/// it, and the gradient of a random sum of the outputs is one.
void turn_away(std::span<const double> own, std::span<const double> moved, double cosine,
               std::span<float> slopes) {
  constexpr double kRoundingOnly = 1e-9;
  const double own_length = std::sqrt(dot(own, own));
  const double length = std::sqrt(dot(moved, moved));
  Random random(0);
  for (size_t i = 0; i < own.size() && length > 0; ++i) {
    const double nudge = 1 - cosine < kRoundingOnly ? std::sqrt(kRoundingOnly) * random.normal() : 0;
    slopes[i] = static_cast<float>((cosine * moved[i] / length - own[i] / own_length + nudge) / length);
  }
}

/// The embedding keeps its direction.
class Embedding : public TaskProperty {
  [[nodiscard]] std::string_view name() const override { return "embed"; }

  [[nodiscard]] std::vector<size_t> settle(const OutputExample& example, TaskTerms& terms) const override {
    constexpr double kUsualCosine = 0.9;
    terms.min_cosine = terms.min_cosine.value_or(kUsualCosine);
    const auto fits = [&](const Shape& shape) {
      return shape.size() == 1 || (example.are_named && !shape.empty());
    };
    return {example.one_that(fits, "one vector, or the output that --outputs names")};
  }

  [[nodiscard]] std::string rule(const TaskTerms& terms) const override {
    return fmt::format("the cosine to the original's embedding is below {:g}", terms.min_cosine.value());
  }

  [[nodiscard]] Spec unsafe(const Premise& premise) const override {
    std::vector<double> own = flatten(premise.own_answer().outputs);
    if (dot(own, own) == 0) reject(premise.place, "its embedding is all zeros, and so has no cosine to any");
    return spec_with(premise, [own = std::move(own), least = premise.terms.of_task.min_cosine.value()](
                                  std::span<const double> outputs, std::span<float> slopes) {
      const double cosine = cosine_between(own, outputs);
      if (!slopes.empty()) turn_away(own, outputs, cosine, slopes);
      return TaskMargin::strictly(least - cosine);
    });
  }

  [[nodiscard]] Explanation explain(const OutputChange& change) const override {
    const double cosine = cosine_between(flatten(change.before), flatten(change.after));
    return {fmt::format("the cosine is {:.4g}", cosine), {{"cosine", cosine}}};
  }
};

}  // namespace

std::unique_ptr<const Property> make_embedding() {
  return std::make_unique<Embedding>();
}

}  // namespace harrow
