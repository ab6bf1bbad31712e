#pragma once

#include "stepper/kernel/layers.h"
#include "stepper/kernel/one_lane.h"

namespace harrow::kernel {

/// These repeat constants of Kink, whose header the kernel cannot include.
constexpr float kRamp = 2.5F;
constexpr float kLeastWidth = 1e-30F;

/// What one thread does for one lane around the network; see Chunk. It touches that lane's values alone.
class LaneStep {
 public:
  LaneStep(const Job& job, float* shared, const Layout& layout, int lane)
      : job_(job), layout_(layout), record_(shared + layout.records, lane, layout), column_(shared + lane) {}

  /// Takes the step, and writes the point and the kinks' ramps.
  void move() const {
    Episode& episode = record_.episode();
    const StepSchedule schedule{episode.size, static_cast<int>(episode.decay_steps)};
    const float size = schedule.size_at(static_cast<int>(episode.steps++));
    const LaneArrays arrays = record_.arrays();
    for (int i = 0; i < layout_.inputs; ++i) {
      float& position = arrays.position[i];
      position = next_position(OneLane(), position, arrays.momentum[i], size * arrays.stride[i]);
      at(layout_.points, i) = point_between(position, arrays.lower[i], arrays.upper[i]);
    }
    apply_constraints();
    for (int kink = 0; kink < layout_.kinks; ++kink) {
      const float width = record_.widths()[kink];
      record_.widths()[kink] = width * record_.cooling()[kink];
      at(layout_.ramps, 2 * kink) = 0.5F / kRamp / freestanding::max(width, kLeastWidth);
      at(layout_.ramps, 2 * kink + 1) = width > 0 ? 0.5F : 0;
    }
  }

  /// Reads the margin from the `outputs`, and writes its gradient to `weights`.
  void judge(int outputs, int weights, bool last) const {
    const MarginView function = margin_function();
    const auto value = [&](const MarginView::Term& term) {
      return at(term.input ? layout_.points : outputs, term.index);
    };
    const MarginView::Reading reading = function.read(value);
    Episode& episode = record_.episode();
    if ((last || !job_.last_counts_only) && reading.margin > episode.best_margin) {
      episode.best_margin = reading.margin;
      episode.best_alternative = static_cast<float>(reading.alternative);
      for (int i = 0; i < layout_.inputs; ++i) record_.arrays().best[i] = record_.arrays().position[i];
    }
    if (last) {
      episode.nonfinite = 0;
      for (int i = 0; i < layout_.outputs; ++i) episode.nonfinite += isfinite(at(outputs, i)) ? 0 : 1;
    }
    if (!job_.gradients) return;
    for (int i = 0; i < layout_.inputs; ++i) at(layout_.direct, i) = 0;
    for (int i = 0; i < kQuad * quads_in(layout_.outputs); ++i) at(weights, i) = 0;
    function.for_each_climbing_term(
        reading, value,
        [&](const MarginView::Term& term, float derivative) {
          at(term.input ? layout_.direct : weights, term.index) += derivative;
        },
        episode.blend);
    const int slopes = layout_.layers[layout_.layer_count - 1].slopes;
    for (int i = 0; i < layout_.outputs && slopes >= 0; ++i) at(weights, i) *= at(slopes, i);
  }

  /// Takes in the network's `gradients`, and adapts the strides.
  void add_momentum(int gradients) const {
    for (int i = 0; i < layout_.inputs; ++i)
      at(layout_.direct, i) = at(gradients, i) += at(layout_.direct, i);
    const Dependences all = dependences();
    for (const Dependence* one = all.first; one != all.end; ++one)
      at(gradients, one->source) += one->coefficient * at(layout_.direct, one->input);
    const OneLane tag{};
    const LaneArrays arrays = record_.arrays();
    float total = 0;
    for (int i = 0; i < layout_.inputs; ++i) {
      if (arrays.lower[i] == arrays.upper[i]) at(gradients, i) = 0;
      total += fabsf(at(gradients, i));
    }
    const float scale = scale_for(tag, layout_.inputs, total);
    const StepRule rule = record_.episode().rule;
    for (int i = 0; i < layout_.inputs; ++i) {
      const float before = arrays.momentum[i];
      const float after = next_momentum(tag, before, rule.persistence, at(gradients, i), scale);
      arrays.momentum[i] = after;
      arrays.stride[i] = next_stride(tag, arrays.stride[i], before, after, rule.growth, rule.shrinkage);
    }
  }

 private:
  struct Dependences {
    const Dependence* first;
    const Dependence* end;
  };

  [[nodiscard]] float& at(int place, int element) const { return column_[place + element * layout_.lanes]; }

  template <typename T>
  [[nodiscard]] const T* goal(int byte) const {
    return reinterpret_cast<const T*>(job_.goals + byte);
  }

  [[nodiscard]] MarginView margin_function() const {
    const MarginEntry entry = goal<MarginEntry>(0)[static_cast<int>(record_.episode().margin_function)];
    return {goal<MarginView::Term>(entry.terms), goal<MarginView::Row>(entry.rows),
            goal<int>(entry.alternative_ends), entry.alternatives};
  }

  [[nodiscard]] Dependences dependences() const {
    const BoxEntry entry = goal<BoxEntry>(job_.box_entries)[static_cast<int>(record_.episode().box)];
    return {goal<Dependence>(entry.dependences), goal<Dependence>(entry.dependences) + entry.count};
  }

  /// As InputConstraints::apply().
  void apply_constraints() const {
    const Dependences all = dependences();
    for (int i = 0; i < layout_.inputs && all.first != all.end; ++i)
      at(layout_.direct, i) = at(layout_.points, i);
    for (const Dependence* one = all.first; one != all.end; ++one) {
      float& sum = at(layout_.points, one->input);
      sum += one->coefficient * at(layout_.direct, one->source);
      if (one + 1 == all.end || one[1].input != one->input)
        sum = freestanding::clamp(sum, one->lower, one->upper);
    }
  }

  const Job& job_;
  const Layout& layout_;
  Record record_;
  float* column_;
};

}  // namespace harrow::kernel
