#include "engine/simd/channels/layers.h"

#include <utility>
#include "engine/simd/channels/matrix_product.h"
#include "engine/simd/channels/product.h"
#include "model/indices.h"

namespace harrow::simd::channels {
namespace {

/// Takes the gradient of some `phases` of the input's pixels, as transpose_of() gives it, to its places.
void interleave(Tape& tape, const View& part, const Phases& phases, const Window& window,
                const Tape::Claim& to) {
  const Shape& shape = to.view.shape;
  const Shape& strides = to.view.strides;
  // As [image, line, phase, column, phase, channel]. The last line and column may lack the later phases.
  const View from = View::dense(
      part.buffer, {shape[0], part.shape[2], phases.count[0], part.shape[3], phases.count[1], shape[1]},
      {0, 1, 3, 2, 4, 5});
  const View target{to.view.buffer,
                    to.view.offset + phases.first[0] * strides[2] + phases.first[1] * strides[3],
                    from.shape,
                    {strides[0], window.stride[0] * strides[2], strides[2], window.stride[1] * strides[3],
                     strides[3], strides[1]}};
  for (const int ends : {0b00, 0b01, 0b10, 0b11}) {
    std::array views = {from, target};
    for (const size_t axis : {0, 1}) {
      const std::int64_t size = from.shape[1 + 2 * axis];
      const std::int64_t left = shape[2 + axis] - phases.first[axis] - (size - 1) * window.stride[axis];
      const std::int64_t whole = left >= phases.count[axis] ? size : size - 1;
      for (View& view : views) {
        view = (ends >> axis & 1) == 0
                   ? view.sliced(1 + 2 * axis, 0, whole)
                   : view.sliced(1 + 2 * axis, whole, size - whole).sliced(2 + 2 * axis, 0, left);
      }
    }
    if (views[0].size() > 0) tape.map(Formula::kCopy, {views[0]}, {views[1], to.accumulates});
  }
}

enum class Direction : std::uint8_t { kForward, kBackward };

void emit_product(Tape& tape, Convolution layer, const View& source, const Tape::Claim& to,
                  Direction direction) {
  layer.is_forward = direction == Direction::kForward;
  layer.keeps_ties = layer.is_forward && tape.keeps_ties();
  layer.reads_signs = layer.is_forward && tape.reads_signs();
  auto& product = tape.emit<Product>(layer, source, to.view, to.accumulates);
  if (direction == Direction::kForward)
    tape.program().anchor_size += product.anchor_at(tape.program().anchor_size);
}

/// The transpose of `layer`, plus the `bias` if there is one.
void emit_transpose(Tape& tape, const Convolution& layer, const View& source, const Tape::Claim& to,
                    Direction direction, const Floats& bias = nullptr) {
  const Window& window = layer.window;
  // Together, the phases fill vectors that few channels cannot, but all must then have the same taps.
  constexpr std::int64_t kFewChannels = 16;
  const bool together = layer.groups == 1 && (layer.depth < kFewChannels || window.kernel == window.stride);
  const Window::Pair all = {std::min(window.stride[0], layer.input[0]),
                            std::min(window.stride[1], layer.input[1])};

  for (std::int64_t index = 0; index < (together ? 1 : all[0] * all[1]); ++index) {
    const Phases phases = together ? Phases{.count = all} : Phases{.first = {index / all[1], index % all[1]}};
    Convolution turned = transpose_of(layer, phases);
    if (bias)
      turned.bias =
          share(take(*bias, broadcast_indices({1, layer.depth}, {turned.width / layer.depth, layer.depth})));
    if (window.stride == Window::Pair{1, 1}) return emit_product(tape, turned, source, to, direction);
    const View part =
        tape.allocate({turned.images, turned.width, turned.output[0], turned.output[1]}, channels_last());
    emit_product(tape, turned, source, {part, false}, direction);
    interleave(tape, part, phases, window, to);
  }
}

void write_product(Tape& tape, const Convolution& layer, const View& source, const View& target) {
  emit_product(tape, layer, source, {target, false}, Direction::kForward);
  tape.differentiate(target, [&tape, layer, source](const View& gradient) {
    emit_transpose(tape, layer, gradient, tape.claim(source), Direction::kBackward);
  });
}

Convolution convolution_between(const Shape& input, const Shape& output, const op::Conv& layer) {
  return {.images = output[0],
          .input = {input[2], input[3]},
          .output = {output[2], output[3]},
          .depth = input[1],
          .width = output[1],
          .groups = layer.groups,
          .window = layer.window,
          .filter = [weights = layer.weights] { return Filter{weights}; },
          .bias = layer.bias};
}

}  // namespace

View write_convolution(Tape& tape, const op::Conv& layer, View source, const Shape& shape) {
  Window window = layer.window;
  for (const size_t axis : {0, 1}) {  // a kernel of one pixel need not see those that it steps over
    const std::int64_t size = shape[2 + axis];
    if (window.kernel[axis] > 1 || window.pad_before[axis] != 0 ||
        (size - 1) * window.stride[axis] >= source.shape[2 + axis])
      continue;
    source = source.sliced(2 + axis, 0, size, std::exchange(window.stride[axis], 1));
  }
  source = tape.arranged(source, channels_last());
  const View target = tape.allocate(shape, channels_last());
  write_product(tape,
                convolution_between(source.shape, shape, {layer.weights, layer.bias, window, layer.groups}),
                source, target);
  return target;
}

// Over a spread picture, a convolution is the transpose of a strided one that has its kernel mirrored.
View write_spread_convolution(Tape& tape, const op::Conv& layer, const View& picture, const Spread& spread,
                              const Shape& shape) {
  const View source = tape.arranged(picture, channels_last());
  const View target = tape.allocate(shape, channels_last());
  Convolution strided = convolution_between(shape, source.shape, layer);
  strided.bias = nullptr;
  strided.window.stride = spread.stride;
  for (const size_t axis : {0, 1})
    strided.window.pad_before[axis] =
        layer.window.extent(axis) - 1 - layer.window.pad_before[axis] - spread.first[axis];
  strided.filter = [layer, strided] {
    const Shape sizes = {strided.groups, strided.depth / strided.groups, strided.width / strided.groups,
                         layer.window.taps()};
    std::vector<float> weights = take(*layer.weights, transpose_indices(sizes, Shape{0, 2, 1, 3}));
    for (auto kernel = weights.begin(); kernel != weights.end(); kernel += sizes[3])
      std::reverse(kernel, kernel + sizes[3]);
    return Filter{share(std::move(weights))};
  };
  emit_transpose(tape, strided, source, {target, false}, Direction::kForward, layer.bias);
  tape.differentiate(target, [&tape, strided, source](const View& gradient) {
    emit_product(tape, strided, gradient, tape.claim(source), Direction::kBackward);
  });
  return target;
}

View write_dense(Tape& tape, const op::Dense& layer, const View& source, const Shape& shape) {
  const Order order = source.order_ending_in(std::ssize(shape) - 1);
  const View rows = tape.arranged(source, order);
  const View target = tape.allocate(shape, order);
  Convolution pointwise{
      .images = target.size() / shape.back(), .depth = rows.shape.back(), .width = shape.back()};
  pointwise.filter = [weights = layer.weights] { return Filter{weights, false}; };
  pointwise.bias = layer.bias;
  write_product(tape, pointwise, rows, target);
  return target;
}

View write_matrix_product(Tape& tape, const View& left, const View& right, const Order& order) {
  const Order plain = row_major(order.size());
  const View first = holds_matrices(left) ? left : tape.arranged(left, plain);
  const View second = holds_matrices(right) ? right : tape.arranged(right, plain);
  Shape shape = left.shape;
  shape.back() = right.shape.back();
  const View target = tape.allocate(shape, holds_matrices(View::dense(0, shape, order)) ? order : plain);
  tape.emit<MatrixProduct>(first, second, target, false);
  tape.differentiate(target, [&tape, first, second](const View& gradient) {
    const auto pass_back = [&](const View& factor, const View& one, const View& other) {
      if (tape.is_constant(factor)) return;
      const Tape::Claim to = tape.claim(factor);
      tape.emit<MatrixProduct>(one, other, to.view, to.accumulates);
    };
    pass_back(second, first.transposed(), gradient);
    pass_back(first, gradient, second.transposed());
  });
  return target;
}

}  // namespace harrow::simd::channels
