// Lowers GridSample, whose grid may be computed, and AffineGrid, which makes one.

#include <algorithm>

#include "model/onnx/operator.h"

namespace harrow {
namespace {

using enum op::Unary::Kind;

/// The entries that a sample takes along one axis, and their weights.
using Taps = std::vector<std::pair<Formula, Formula>>;

/// For `x` from 0 to `most`. Unlike a rounding it is never smoothed, so `x` less this keeps its slope.
Formula whole_part(const Formula& x, std::int64_t most) {
  x.build().reserve({most + 1});
  return look_up(x.with(Value::of({1, most + 1, 1}, sequence(most + 1))), x.reshape({1, x->size()}),
                 /*is_kink=*/false)
      .reshape(x->shape);
}

/// Along an axis of `size`, which has gained a zero before it and two after it.
Taps taps_at(const Call& call, const Formula& coordinates, std::int64_t size) {
  const auto length = static_cast<float>(size);
  const bool corners = call.integer("align_corners", 0) != 0;
  const std::string padding = call.text("padding_mode", "zeros");
  const float span = corners ? length - 1 : length;
  Formula at = (coordinates + 1) * (span / 2);
  if (padding == "reflection" && span > 0) {
    constexpr std::int64_t kMostPeriods = 1024;
    const Formula periods = abs(at) * (0.5F / span);
    at = -abs((periods - whole_part(periods, kMostPeriods)) * (2 * span) + -span) + span;
  }
  at = at + (corners ? 0 : -0.5F);
  at = padding == "zeros" ? at.apply(kClip, -1, length) : at.apply(kClip, 0, length - 1);
  const std::string mode = call.text("mode", "linear");
  if (mode == "nearest") return {{at.apply(kRound) + 1, at.with(Value::scalar(1))}};
  require(mode.ends_with("linear"), "the mode {}", mode);
  const Formula below = whole_part(at + 1, size + 1);
  const Formula rest = at + 1 - below;
  return {{below, -rest + 1}, {below + 1, rest}};
}

Value grid_sample(const Call& call) {
  const Shape& shape = call.input(0).shape;
  const Formula grid = call.operand(1);
  const std::int64_t axes = std::ssize(shape) - 2;
  require(axes > 0 && axes <= 3 && grid->rank() == axes + 2 && grid->shape.back() == axes &&
              grid->size() > 0 && call.input(0).size() > 0,
          "a grid {} for an input {}", to_string(grid->shape), to_string(shape));
  const std::int64_t samples = element_count(part_of(grid->shape, 1)) / axes;
  AxisLists bordered = whole_axes(shape);
  Taps taps = {{grid.with(Value::scalar(0)), grid.with(Value::scalar(1))}};
  for (std::int64_t axis = 0; axis < axes; ++axis) {
    Integers& picks = bordered[2 + axis];
    picks.insert(picks.begin(), -1);
    picks.insert(picks.end(), 2, -1);
    const Taps along =
        taps_at(call, slice(grid, -1, axes - 1 - axis, 1).reshape({shape[0], samples}), shape[2 + axis]);
    for (const auto& [place, weight] : std::exchange(taps, {})) {
      for (const auto& [entry, share] : along)
        taps.emplace_back(place * static_cast<float>(picks.size()) + entry, weight * share);
    }
  }
  const Formula padded = grid.with(call.build.pick(call.input(0), bordered));
  const Formula pixels =
      padded.reshape({shape[0], shape[1], element_count(part_of(padded->shape, 2))}).transpose({0, 2, 1});
  Formula sum = grid.with(Value::scalar(0));
  for (const auto& [place, weight] : taps)
    sum = sum + look_up(pixels, place, /*is_kink=*/false) * weight.reshape(joined(weight->shape, {1}));
  return sum.transpose({0, 2, 1}).reshape(joined(part_of(shape, 0, 2), part_of(grid->shape, 1, axes + 1)));
}

Value affine_grid(const Call& call) {
  const Shape sizes = part_of(call.input(1).as_integers(), 2);
  const bool corners = call.integer("align_corners", 0) != 0;
  call.build.reserve(joined(sizes, {std::ssize(sizes) + 1}));
  std::vector<Value> coordinates = {call.build.broadcast(Value::scalar(1), sizes)};
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    Shape along(sizes.size(), 1);
    along[axis] = sizes[axis];
    const auto length = static_cast<float>(sizes[axis]);
    const Formula index(call.build, Value::of(along, sequence(sizes[axis])));
    const Formula place = corners ? index * (2 / std::max(length - 1, 1.0F)) : (index + 0.5F) * (2 / length);
    coordinates.insert(coordinates.begin(), call.build.broadcast(place + -1, sizes));
  }
  const Formula points =
      stack(call.build, coordinates, 0).reshape({std::ssize(coordinates), element_count(sizes)});
  const Formula moved = matmul(call.operand(0), points).transpose({0, 2, 1});
  return moved.reshape(joined(joined({moved->shape[0]}, sizes), {std::ssize(sizes)}));
}

}  // namespace

OperatorTable sampling_operators() {
  return {{"AffineGrid", single(affine_grid)},
          {"GridSample", single(grid_sample)},
          {"com.microsoft.GridSample", single(grid_sample)}};
}

}  // namespace harrow
