#include "fuzz/cells.h"

#include <numbers>
#include <numeric>

namespace harrow {
namespace {

constexpr double kMostCells = 1 << 24;
/// A position in float32 must still find the middle of a cell.
constexpr double kLargestCell = 1 << 20;

/// The model may scale with other rounding errors, and so put an end of the box in the next cell.
constexpr float kDoubt = 1e-6F;

bool compares_free_inputs(const SpecPlan& plan) {
  const Box& box = *plan.hull();
  bool compares = !box.ties.ties.empty();
  for_each_clause(plan.spec().formula, [&](const Clause& clause) {
    for (const Comparison& comparison : clause.comparisons) {
      for (const Term& term : comparison.terms)
        compares = compares || (!term.output && box.lower[term.index] < box.upper[term.index]);
    }
  });
  return compares;
}

}  // namespace

double Cells::Axis::rounded(float position, float doubt) const {
  const float scaled = point_at(position, lower, upper) * grid.scale;
  const bool exact = std::abs(grid.scale) == 1 && grid.shift == 0;
  return op::Unary{grid.rounding}(scaled + grid.shift +
                                  (exact ? 0 : doubt * (std::abs(scaled) + std::abs(grid.shift))));
}

float Cells::Axis::middle(size_t cell) const {
  double value = first + static_cast<double>(cell);
  if (grid.rounding == op::Unary::Kind::kFloor) value += 0.5;
  if (grid.rounding == op::Unary::Kind::kTruncate && value != 0) value += std::copysign(0.5, value);
  return static_cast<float>(
      std::clamp(((value - grid.shift) / grid.scale - lower) / (double{upper} - lower), 0.0, 1.0));
}

std::optional<Cells> Cells::of(const SpecPlan& plan, std::span<const Grid> grids) {
  if (grids.empty() || !plan.targets().share_one_box() || compares_free_inputs(plan)) return std::nullopt;
  const Box& box = *plan.hull();
  Cells cells;
  double total = 1;
  for (const Bound& range : *box.exact) {
    const Grid& grid = grids[range.input];
    if (range.low >= range.high || grid.kind == Grid::Kind::kUnused) continue;
    Axis axis{range.input, grid, box.lower[range.input], box.upper[range.input]};
    axis.first = std::min(axis.rounded(0, -kDoubt), axis.rounded(1, -kDoubt));
    const double last = std::max(axis.rounded(0, kDoubt), axis.rounded(1, kDoubt));
    total *= last - axis.first + 1;
    const bool few = total <= kMostCells && std::max(last, -axis.first) < kLargestCell;
    if (grid.kind != Grid::Kind::kCells || !few) return std::nullopt;
    axis.count = static_cast<size_t>(last - axis.first) + 1;
    if (axis.lower < axis.upper) cells.axes_.push_back(axis);
  }
  cells.left_ = static_cast<size_t>(total);
  cells.visited_.resize(cells.left_);
  cells.stride_ = static_cast<size_t>(total / std::numbers::phi);
  while (std::gcd(cells.stride_, cells.left_) != 1) ++cells.stride_;
  return cells;
}

bool Cells::visit(std::span<float> position) {
  size_t cell = 0;
  size_t weight = 1;
  for (const Axis& axis : axes_) {
    const size_t index =
        std::min(static_cast<size_t>(std::max(axis.rounded(position[axis.input], 0) - axis.first, 0.0)),
                 axis.count - 1);
    position[axis.input] = axis.middle(index);
    cell += weight * index;
    weight *= axis.count;
  }
  if (visited_[cell]) return false;
  visited_[cell] = true;
  --left_;
  return true;
}

void Cells::visit_next(std::span<float> position) {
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
