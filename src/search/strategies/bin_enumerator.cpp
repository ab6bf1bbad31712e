#include "search/strategies/bin_enumerator.h"

#include <numbers>
#include <numeric>

namespace harrow {
namespace {

constexpr double kMostBins = 1 << 24;
/// A position in float32 must still find the middle of a bin.
constexpr double kLargestBin = 1 << 20;

/// The model may scale with other rounding errors, and so put an end of the box in the next bin.
constexpr float kEdgeDoubt = 1e-6F;

bool compares_free_inputs(const Query& query) {
  const Box& box = *query.hull();
  bool compares = !box.constraints.empty();
  for_each_clause(query.spec().formula, [&](const Clause& clause) {
    for (const Comparison& comparison : clause.comparisons) {
      for (const Term& term : comparison.terms)
        compares = compares || (!term.output && box.lower[term.index] < box.upper[term.index]);
    }
  });
  return compares;
}

}  // namespace

double BinEnumerator::Axis::rounded(float position, float doubt) const {
  const float scaled = point_at(position, lower, upper) * quantization->scale;
  const bool exact = std::abs(quantization->scale) == 1 && quantization->shift == 0;
  return op::Unary{quantization->rounding}(
      scaled + quantization->shift +
      (exact ? 0 : doubt * (std::abs(scaled) + std::abs(quantization->shift))));
}

size_t BinEnumerator::Axis::bin_at(float position) const {
  return cells ? cells->cell_at(position)
               : std::min(static_cast<size_t>(std::max(rounded(position, 0) - first, 0.0)), count - 1);
}

float BinEnumerator::Axis::middle(size_t bin) const {
  if (cells) return cells->position_in(bin);
  double value = first + static_cast<double>(bin);
  if (quantization->rounding == op::Unary::Kind::kFloor) value += 0.5;
  if (quantization->rounding == op::Unary::Kind::kTruncate && value != 0) value += std::copysign(0.5, value);
  return static_cast<float>(std::clamp(
      ((value - quantization->shift) / quantization->scale - lower) / (double{upper} - lower), 0.0, 1.0));
}

std::optional<BinEnumerator> BinEnumerator::of(const Query& query,
                                               std::span<const Quantization> quantizations) {
  if (quantizations.empty() || !query.disjuncts().share_one_box() || compares_free_inputs(query))
    return std::nullopt;
  const Box& box = *query.hull();
  BinEnumerator bins;
  double total = 1;
  for (const Bound& range : box.exact()) {
    const Quantization& quantization = quantizations[range.input];
    if (range.low >= range.high || quantization.kind == Quantization::Kind::kUnused) continue;
    Axis axis{range.input, &quantization, box.lower[range.input], box.upper[range.input]};
    if (quantization.kind == Quantization::Kind::kSplit)
      axis.cells.emplace(quantization.thresholds, axis.lower, axis.upper);
    axis.first = axis.cells ? 0 : std::min(axis.rounded(0, -kEdgeDoubt), axis.rounded(1, -kEdgeDoubt));
    const double last = axis.cells ? static_cast<double>(axis.cells->count() - 1)
                                   : std::max(axis.rounded(0, kEdgeDoubt), axis.rounded(1, kEdgeDoubt));
    total *= last - axis.first + 1;
    const bool few = total <= kMostBins && std::max(last, -axis.first) < kLargestBin;
    if (quantization.kind == Quantization::Kind::kContinuous || !few) return std::nullopt;
    axis.count = static_cast<size_t>(last - axis.first) + 1;
    if (axis.lower < axis.upper) bins.axes_.push_back(axis);
  }
  bins.left_ = static_cast<size_t>(total);
  bins.visited_.resize(bins.left_);
  bins.stride_ = static_cast<size_t>(total / std::numbers::phi);
  while (std::gcd(bins.stride_, bins.left_) != 1) ++bins.stride_;
  return bins;
}

bool BinEnumerator::visit(std::span<float> position) {
  size_t bin = 0;
  size_t weight = 1;
  for (const Axis& axis : axes_) {
    const size_t index = axis.bin_at(position[axis.input]);
    position[axis.input] = axis.middle(index);
    bin += weight * index;
    weight *= axis.count;
  }
  if (visited_[bin]) return false;
  visited_[bin] = true;
  --left_;
  return true;
}

void BinEnumerator::visit_next(std::span<float> position) {
  while (visited_[cursor_]) cursor_ = (cursor_ + stride_) % visited_.size();
  visited_[cursor_] = true;
  --left_;
  size_t rest = cursor_;
  for (const Axis& axis : axes_) {
    position[axis.input] = axis.middle(rest % axis.count);
    rest /= axis.count;
  }
}

}  // namespace harrow
