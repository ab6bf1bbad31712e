#include "engine/simd/fold.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/simd/kernels.h"
#include "engine/simd/products.h"

namespace harrow::simd {
namespace {

/// The values that a sum may take, as a centre and a radius.
struct Interval {
  double centre = 0;
  double radius = 0;
  /// Of all its terms. Its rounding in float32 grows with this.
  double magnitude = 0;

  void add(double weight, const Interval& term) {
    centre += weight * term.centre;
    radius += std::abs(weight) * term.radius;
    magnitude += std::abs(weight) * term.magnitude;
  }

  /// Makes room for the rounding of a sum of so many `terms`.
  void widen(int terms) { radius += magnitude * (terms + 1) * std::numeric_limits<float>::epsilon(); }
};

class Folder {
 public:
  Folder(const Product& layer, std::span<const float> lower, std::span<const float> upper) : layer_(layer) {
    fold_.first = std::numeric_limits<int>::max();
    size_t columns = 0;
    for (const Product::Group& group : layer.groups) {
      fold_.first = std::min(fold_.first, std::ranges::min(group.targets));
      columns += group.targets.size();
    }
    fold_.varies.resize(fold_.first + kSpareFlags);
    fold_.bias.resize(columns * layer.width);
    fold_.ceilings.resize(fold_.bias.size() + kSpareFlags, INFINITY);
    slots_.resize(fold_.first);
    for (size_t input = 0; input < lower.size(); ++input) {
      const double low = lower[input];
      const double high = upper[input];
      slots_[input] = {(low + high) / 2, (high - low) / 2, std::max(-low, high)};
      fold_.varies[input] = low < high;
    }
  }

  void pass(const Mix& mix) {
    for (int row = 0, at = 0; row < mix.rows.size(); ++row) {
      Interval sum{mix.bias[row], 0, std::abs(mix.bias[row])};
      for (; at < mix.rows.ends[row]; ++at) {
        sum.add(mix.weights[at], slots_[mix.rows.sources[at]]);
        if (fold_.varies[mix.rows.sources[at]]) fold_.varies[mix.target + row] = true;
      }
      sum.widen(at - mix.rows.begin(row));
      slots_[mix.target + row] = sum;
    }
  }

  std::optional<Fold> finish(int tile_lanes) && {
    for (const Product::Group& group : layer_.groups) {
      for (size_t column = 0; column < group.targets.size(); ++column) fold_column(group, column);
    }
    const auto is_finite = [](float bias) { return std::isfinite(bias); };
    if (left_ >= paying_share(layer_, tile_lanes) * all_ || !std::ranges::all_of(fold_.bias, is_finite))
      return std::nullopt;
    fold_.varying_share = static_cast<float>(varying_ / all_);
    return std::move(fold_);
  }

 private:
  void fold_column(const Product::Group& group, size_t column) {
    const std::ptrdiff_t room = layer_.panel;
    for (std::vector<Term>& terms : terms_) terms.clear();
    for (size_t tap = 0; tap < group.taps.size(); ++tap) {
      for (int input = 0; input < layer_.depth; ++input) {
        const int slot = group.sources[column * group.taps.size() + tap] + input * layer_.source_step;
        terms_[fold_.varies[slot] ? 1 : 0].push_back(
            {(group.taps[tap] * layer_.depth + input) * room, slots_[slot]});
      }
    }
    const auto& [constant, varying] = terms_;
    for (int output = 0; output < layer_.width; ++output) {
      const float* weights = layer_.weights_of(output);
      const int at = group.targets[column] + output - fold_.first;
      Interval sum{layer_.bias[output], 0, std::abs(layer_.bias[output])};
      for (const Term& term : constant) sum.add(weights[term.weight], term.value);
      fold_.bias[at] = static_cast<float>(sum.centre);
      if (layer_.write.rectify) {
        for (const Term& term : varying) sum.add(weights[term.weight], term.value);
        sum.widen(static_cast<int>(varying.size()) + 1);
        fold_.ceilings[at] = static_cast<float>(sum.centre + sum.radius);
      }
      all_ += static_cast<double>(constant.size() + varying.size());
      varying_ += static_cast<double>(varying.size());
      left_ += fold_.ceilings[at] <= 0 ? 0 : static_cast<double>(varying.size());
    }
  }

  struct Term {
    std::ptrdiff_t weight;  // from an output's first
    Interval value;
  };

  const Product& layer_;
  Fold fold_;
  std::vector<Interval> slots_;
  std::array<std::vector<Term>, 2> terms_;   // of one column: the constant ones, and the others
  double all_ = 0, varying_ = 0, left_ = 0;  // multiply-adds
};

}  // namespace

std::optional<Fold> Fold::of(const Program& program, std::span<const float> lower,
                             std::span<const float> upper) {
  const auto after = std::ranges::find_if(program.forward, [](const Instruction& instruction) {
    const auto* mix = std::get_if<Mix>(&instruction);
    return mix == nullptr || mix->write.rectify;
  });
  const Product* layer = after == program.forward.end() ? nullptr : std::get_if<Product>(&*after);
  if (layer == nullptr || !layer->is_first_layer || !layer->has_finite_weights) return std::nullopt;
  Folder folder(*layer, lower, upper);
  for (const Instruction& mix : std::span(program.forward.begin(), after)) folder.pass(std::get<Mix>(mix));
  return std::move(folder).finish(program.lanes);
}

}  // namespace harrow::simd
