#include "fuzz/steppers/tensor_goals.h"

#include <numeric>

namespace harrow {

TensorGoals::TensorGoals(const Dimensions& dimensions, int lanes, at::Device device)
    : outputs_(dimensions.outputs), lanes_(lanes), device_(device) {}

bool TensorGoals::update(std::span<const Goal> goals, std::span<const std::int64_t> fresh,
                         const at::Tensor& index) {
  const Widths before = widths_;
  for (const std::int64_t lane : fresh) {
    const Goal& goal = goals[lane];
    widths_ = {std::max(widths_.terms, std::ssize(goal.terms)), std::max(widths_.rows, std::ssize(goal.rows)),
               std::max(widths_.alternatives, std::ssize(goal.alternative_ends))};
  }
  if (widths_ != before || !buffers_.variable.defined()) {
    std::vector<std::int64_t> all(lanes_);
    std::iota(all.begin(), all.end(), 0);
    buffers_ = pad(goals, all);
    return true;
  }
  const Buffers changed = pad(goals, fresh);
  for (const auto buffer : {&Buffers::variable, &Buffers::coefficient, &Buffers::row, &Buffers::offset,
                            &Buffers::alternative, &Buffers::ceiling}) {
    (buffers_.*buffer).index_copy_(0, index, changed.*buffer);
  }
  return false;
}

/// Spare terms add to a last row that belongs to a last alternative, which no goal has. So not even an
/// infinite output times their zero can disturb a margin.
TensorGoals::Buffers TensorGoals::pad(std::span<const Goal> goals,
                                      std::span<const std::int64_t> lanes) const {
  const std::int64_t count = std::ssize(lanes);
  const Buffers host{at::zeros({count, widths_.terms}, at::kLong),
                     at::zeros({count, widths_.terms}),
                     at::full({count, widths_.terms}, widths_.rows, at::kLong),
                     at::zeros({count, widths_.rows + 1}),
                     at::full({count, widths_.rows + 1}, widths_.alternatives, at::kLong),
                     at::full({count, widths_.alternatives + 1}, Goal::kUnreachable)};
  auto variables = host.variable.accessor<std::int64_t, 2>();
  auto coefficients = host.coefficient.accessor<float, 2>();
  auto rows = host.row.accessor<std::int64_t, 2>();
  auto offsets = host.offset.accessor<float, 2>();
  auto alternatives = host.alternative.accessor<std::int64_t, 2>();
  auto ceilings = host.ceiling.accessor<float, 2>();
  for (std::int64_t i = 0; i < count; ++i) {
    const Goal& goal = goals[lanes[i]];
    for (int row = 0, term = 0, alternative = 0; row < std::ssize(goal.rows); ++row) {
      if (row == goal.alternative_ends[alternative]) ++alternative;
      offsets[i][row] = goal.rows[row].offset;
      alternatives[i][row] = alternative;
      ceilings[i][alternative] = -Goal::kUnreachable;
      for (; term < goal.rows[row].terms_end; ++term) {
        variables[i][term] = goal.terms[term].index + (goal.terms[term].input ? outputs_ : 0);
        coefficients[i][term] = goal.terms[term].coefficient;
        rows[i][term] = row;
      }
    }
  }
  return {host.variable.to(device_), host.coefficient.to(device_), host.row.to(device_),
          host.offset.to(device_),   host.alternative.to(device_), host.ceiling.to(device_)};
}

TensorGoals::Reading TensorGoals::read(const at::Tensor& points, const at::Tensor& outputs) const {
  const Buffers& b = buffers_;
  const at::Tensor variables = at::cat({outputs, points}, 1);
  const at::Tensor sums =
      at::zeros_like(b.offset).scatter_add_(1, b.row, variables.gather(1, b.variable) * b.coefficient) +
      b.offset;
  const at::Tensor levels = sums.masked_fill(sums.isnan(), Goal::kUnreachable);
  const auto [margins, best] =
      b.ceiling.scatter_reduce(1, b.alternative, levels, "amin").max(1, /*keepdim=*/true);
  const at::Tensor climbing = (b.alternative == best) & ((levels < 0) | (levels <= margins));
  return {margins.squeeze(1),
          at::zeros_like(variables).scatter_add_(1, b.variable, climbing.gather(1, b.row) * b.coefficient)};
}

}  // namespace harrow
