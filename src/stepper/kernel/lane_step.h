#pragma once

#include "stepper/kernel/layers.h"

namespace harrow::kernel {

/// These repeat constants of StepSchedule, StepRule and Kink, whose headers the kernel cannot include.
constexpr int kCosinePoints = 256;
constexpr float kLeastShare = 1e-3F;
constexpr float kLongestStride = 0.5F;
constexpr float kShortestStride = 1e-8F;
constexpr float kRamp = 2.5F;
constexpr float kLeastWidth = 1e-30F;

/// What one thread does for one lane around the network; see Chunk. It touches that lane's values alone.
class LaneStep {
 public:
  LaneStep(const Job& job, float* shared, const Layout& layout, int lane)
      : job_(job), layout_(layout), record_(shared + layout.records, lane, layout), column_(shared + lane) {}

  /// Takes the step, and writes the point and the kinks' ramps.
  void move() const {
    using freestanding::clamp;
    const float size = next_size();
    for (int i = 0; i < layout_.inputs; ++i) {
      const float momentum = record_.momentum()[i];
      const float step = momentum == 0 ? 0 : copysignf(size * record_.stride()[i], momentum);
      const float position = record_.position()[i] = clamp(record_.position()[i] + step, 0, 1);
      const float lower = record_.lower()[i];
      const float upper = record_.upper()[i];
      at(layout_.points, i) = clamp(fmaf(position, upper, fmaf(-position, lower, lower)), lower, upper);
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
      for (int i = 0; i < layout_.inputs; ++i) record_.best()[i] = record_.position()[i];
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
    float total = 0;
    for (int i = 0; i < layout_.inputs; ++i) {
      if (record_.lower()[i] == record_.upper()[i]) at(gradients, i) = 0;
      total += fabsf(at(gradients, i));
    }
    const float scale = static_cast<float>(layout_.inputs) / total;
    const bool usable = isfinite(scale) && scale > 0;
    const Episode& episode = record_.episode();
    for (int i = 0; i < layout_.inputs; ++i) {
      const float before = record_.momentum()[i];
      const float after = record_.momentum()[i] =
          fmaf(before, episode.persistence, usable ? at(gradients, i) * scale : 0);
      const float stride = record_.stride()[i];
      record_.stride()[i] =
          freestanding::clamp(stride * (before * after < 0 ? episode.shrinkage : episode.growth),
                              fminf(stride, kShortestStride), fmaxf(stride, kLongestStride));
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

  /// As StepSchedule::size_at().
  [[nodiscard]] float next_size() const {
    Episode& episode = record_.episode();
    const auto step = static_cast<int>(episode.steps);
    const auto decay_steps = static_cast<int>(episode.decay_steps);
    episode.steps += 1;
    if (decay_steps == 0) return episode.size;
    const int point =
        freestanding::min(freestanding::max(step - 1, 0) * kCosinePoints / decay_steps, kCosinePoints - 1);
    return episode.size *
           fmaxf(kLeastShare, (1 + freestanding::cos_pi(static_cast<float>(point) / kCosinePoints)) / 2);
  }

  const Job& job_;
  const Layout& layout_;
  Record record_;
  float* column_;
};

}  // namespace harrow::kernel
