// The operations that move elements.

#include <algorithm>
#include <numeric>

#include "torch/engine/torch_operations.h"

namespace harrow {
namespace {

Shape inverse_of(const Shape& axes) {
  Shape inverse(axes.size());
  for (std::int64_t i = 0; i < std::ssize(axes); ++i) inverse[axes[i]] = i;
  return inverse;
}

/// The axes of a tensor in the order in which it lies. A kernel that gives its result in row-major order
/// keeps the layout if it is run on these.
struct MemoryOrder {
  explicit MemoryOrder(at::IntArrayRef strides) : axes(strides.size()) {
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::stable_sort(axes.begin() + 1, axes.end(), std::greater(),
                             [&](std::int64_t axis) { return strides[axis]; });
    places = inverse_of(axes);
  }

  Shape axes, places;
};

/// See op::Lookup::entry_at().
at::Tensor entries_at(const at::Tensor& indices, std::int64_t size) {
  const at::Tensor given = indices.to(at::kFloat).nan_to_num(0);
  return at::where(given < 0, given + size, given)
      .clamp_(0, size)
      .to(at::kLong)
      .clamp_max_(size - 1)
      .unsqueeze(3);
}

}  // namespace

NodeResult run(const op::Reshape& /*reshape*/, const NodeCall& call) {
  return {shaped(call.operands[0], call.result_shape()),
          [shape = call.operands[0].sizes().vec()](const at::Tensor& gradient) {
            return Tensors{shaped(gradient, shape)};
          }};
}

NodeResult run(const op::Transpose& transpose, const NodeCall& call) {
  Shape axes = {0};
  for (const std::int64_t axis : transpose.axes) axes.push_back(axis + 1);
  return {call.operands[0].permute(axes), [inverse = inverse_of(axes)](const at::Tensor& gradient) {
            return Tensors{gradient.permute(inverse)};
          }};
}

NodeResult run(const op::Broadcast& /*broadcast*/, const NodeCall& call) {
  return {call.operands[0].expand(call.result_shape()),
          [shape = call.operands[0].sizes().vec()](const at::Tensor& gradient) {
            return Tensors{gradient.sum_to_size(shape)};
          }};
}

at::Tensor part_of(const at::Tensor& whole, const Node& slice) {
  const auto [axis, start, step] = *slice.as<op::Slice>();
  return whole.slice(axis + 1, start, start + (slice.shape[axis] - 1) * step + 1, step);
}

NodeResult run(const op::Slice& /*slice*/, const NodeCall& call) {
  return {part_of(call.operands[0], call.node), [](const at::Tensor& gradient) { return Tensors{gradient}; }};
}

NodeResult run(const op::Gather& gather, const NodeCall& call) {
  const MemoryOrder order(call.operands[0].strides());
  const at::Tensor x = call.operands[0].permute(order.axes);
  const std::int64_t axis = order.places[gather.axis + 1];
  const at::Tensor& indices = call.constants[0];
  return {x.index_select(axis, indices).permute(order.places),
          [order, axis, indices, shape = x.sizes().vec()](const at::Tensor& gradient) {
            return Tensors{gradient.new_zeros(shape)
                               .index_add_(axis, indices, gradient.permute(order.axes))
                               .permute(order.places)};
          }};
}

at::Tensor joined(Tensors parts, std::int64_t axis, at::IntArrayRef strides) {
  const MemoryOrder order(strides);
  for (at::Tensor& part : parts) part = part.permute(order.axes);
  return at::cat(parts, order.places[axis]).permute(order.places);
}

NodeResult run(const op::Concat& concat, const NodeCall& call) {
  const std::int64_t axis = concat.axis + 1;
  Shape sizes;
  for (const at::Tensor& operand : call.operands) sizes.push_back(operand.size(axis));
  const auto largest = std::ranges::max_element(
      call.operands, {}, [](const at::Tensor& operand) { return operand.storage().nbytes(); });
  return {joined(call.operands, axis, largest->strides()),
          [sizes, axis](const at::Tensor& gradient) { return gradient.split_with_sizes(sizes, axis); }};
}

NodeResult run(const op::Lookup& lookup, const NodeCall& call) {
  const Shape shape = call.result_shape();
  const Shape table_shape = {shape[0], shape[1], lookup.size, shape[3]};
  const at::Tensor tables = lookup.tables ? call.constants[0].expand(table_shape) : call.operands[1];
  const at::Tensor entries = entries_at(call.operands[0], lookup.size);
  const auto read = [tables, shape](const at::Tensor& at) { return tables.gather(2, at.expand(shape)); };
  return {read(entries),
          [=, wants = call.wants_gradient, width = call.smoothing.width](const at::Tensor& gradient) {
            Tensors parts(wants.size());
            if (wants[0]) {
              const std::int64_t last = table_shape[2] - 1;
              const at::Tensor reach = width.ceil().clamp_max_(last).to(at::kLong).view({-1, 1, 1, 1});
              const at::Tensor below = (entries - reach).clamp_min_(0);
              const at::Tensor above = (entries + reach).clamp_max_(last);
              parts[0] = (read(above) - read(below))
                             .mul_(gradient)
                             .sum(3)
                             .div_((above - below).clamp_min_(1).squeeze(3));
            }
            if (wants.size() > 1 && wants[1])
              parts[1] = gradient.new_zeros(table_shape).scatter_add_(2, entries.expand(shape), gradient);
            return parts;
          }};
}

}  // namespace harrow
