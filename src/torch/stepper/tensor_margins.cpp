#include "torch/stepper/tensor_margins.h"

#include <numeric>

namespace harrow {
namespace {

std::int64_t degree_of(const MarginFunction& margin_function) {
  std::int64_t most = 1;
  std::int64_t factors = 0;
  for (const MarginFunction::Term& term : margin_function.terms) {
    factors = term.factor ? factors + 1 : 1;
    most = std::max(most, factors);
  }
  return most;
}

}  // namespace

TensorMargins::TensorMargins(const Dimensions& dimensions, int lanes, at::Device device)
    : outputs_(dimensions.outputs), inputs_(dimensions.inputs), lanes_(lanes), device_(device) {}

bool TensorMargins::update(std::span<const MarginFunction> margin_functions,
                           std::span<const std::int64_t> fresh, const at::Tensor& index) {
  const Widths before = widths_;
  for (const std::int64_t lane : fresh) {
    const MarginFunction& margin_function = margin_functions[lane];
    widths_ = {std::max(widths_.terms, std::ssize(margin_function.terms)),
               std::max(widths_.degree, degree_of(margin_function)),
               std::max(widths_.rows, std::ssize(margin_function.rows)),
               std::max(widths_.alternatives, std::ssize(margin_function.alternative_ends))};
  }
  if (widths_ != before || !buffers_.variable.defined()) {
    std::vector<std::int64_t> all(lanes_);
    std::iota(all.begin(), all.end(), 0);
    buffers_ = pad(margin_functions, all);
    return true;
  }
  const Buffers changed = pad(margin_functions, fresh);
  for (const auto buffer : {&Buffers::variable, &Buffers::coefficient, &Buffers::row, &Buffers::offset,
                            &Buffers::alternative, &Buffers::ceiling}) {
    (buffers_.*buffer).index_copy_(0, index, changed.*buffer);
  }
  return false;
}

/// Spare terms add to a last row that belongs to a last alternative, which no margin function has. So not
/// even an infinite output times their zero can disturb a margin.
TensorMargins::Buffers TensorMargins::pad(std::span<const MarginFunction> margin_functions,
                                          std::span<const std::int64_t> lanes) const {
  const std::int64_t count = std::ssize(lanes);
  const Buffers host{at::full({count, widths_.degree, widths_.terms}, outputs_ + inputs_, at::kLong),
                     at::zeros({count, widths_.terms}),
                     at::full({count, widths_.terms}, widths_.rows, at::kLong),
                     at::zeros({count, widths_.rows + 1}),
                     at::full({count, widths_.rows + 1}, widths_.alternatives, at::kLong),
                     at::full({count, widths_.alternatives + 1}, MarginFunction::kUnreachable)};
  auto variables = host.variable.accessor<std::int64_t, 3>();
  auto coefficients = host.coefficient.accessor<float, 2>();
  auto rows = host.row.accessor<std::int64_t, 2>();
  auto offsets = host.offset.accessor<float, 2>();
  auto alternatives = host.alternative.accessor<std::int64_t, 2>();
  auto ceilings = host.ceiling.accessor<float, 2>();
  for (std::int64_t i = 0; i < count; ++i) {
    const MarginFunction& margin_function = margin_functions[lanes[i]];
    for (int row = 0, term = 0, alternative = 0; row < std::ssize(margin_function.rows); ++row) {
      if (row == margin_function.alternative_ends[alternative]) ++alternative;
      offsets[i][row] = margin_function.rows[row].offset;
      alternatives[i][row] = alternative;
      ceilings[i][alternative] = -MarginFunction::kUnreachable;
      for (int head = term; term < margin_function.rows[row].terms_end; ++term) {
        if (!margin_function.terms[term].factor) head = term;
        variables[i][term - head][head] =
            margin_function.terms[term].index + (margin_function.terms[term].input ? outputs_ : 0);
        coefficients[i][head] = margin_function.terms[head].coefficient;
        rows[i][head] = row;
      }
    }
  }
  return {host.variable.to(device_), host.coefficient.to(device_), host.row.to(device_),
          host.offset.to(device_),   host.alternative.to(device_), host.ceiling.to(device_)};
}

TensorMargins::Reading TensorMargins::read(const at::Tensor& points, const at::Tensor& outputs) const {
  const Buffers& b = buffers_;
  const at::Tensor variables = at::cat({outputs, points, points.new_ones({lanes_, 1})}, 1);
  const at::Tensor factors = variables.gather(1, b.variable.flatten(1)).view_as(b.variable);
  const auto product_without = [&](std::int64_t left_out) {
    at::Tensor product = b.coefficient;
    for (std::int64_t i = 0; i < widths_.degree; ++i) {
      if (i != left_out) product = product * factors.select(1, i);
    }
    return product;
  };
  const at::Tensor sums = at::zeros_like(b.offset).scatter_add_(1, b.row, product_without(-1)) + b.offset;
  const at::Tensor levels = sums.masked_fill(sums.isnan(), MarginFunction::kUnreachable);
  const auto [margins, best] =
      b.ceiling.scatter_reduce(1, b.alternative, levels, "amin").max(1, /*keepdim=*/true);
  const at::Tensor climbing = (b.alternative == best) & ((levels < 0) | (levels <= margins));
  const at::Tensor climbs = climbing.gather(1, b.row);
  const at::Tensor weights = at::zeros_like(variables);
  for (std::int64_t i = 0; i < widths_.degree; ++i)
    weights.scatter_add_(1, b.variable.select(1, i), climbs * product_without(i));
  return {margins.squeeze(1), weights};
}

}  // namespace harrow
