// Convolution and pooling.

#include <limits>

#include "torch/engine/torch_operations.h"

namespace harrow {
namespace {

/// Of [lane, N, C, H, W]: all images, as [image, H, W, C].
at::Tensor pixels_of(const at::Tensor& maps) {
  return maps.permute({0, 1, 3, 4, 2}).contiguous().view({-1, maps.size(3), maps.size(4), maps.size(2)});
}

/// The same as LibTorch's kernels for windows take them: as [image, C, H, W], with the channels last in
/// memory.
at::Tensor images_of(const at::Tensor& maps) {
  return pixels_of(maps).permute({0, 3, 1, 2});
}

/// An operand's images, padded for `window` to give exactly the node's shape. Even padding is left to a
/// kernel that `pads`.
struct Images {
  Images(const NodeCall& call, const Window& window, float fill, bool pads)
      : tensor(images_of(call.operands[0])),
        operand_shape(call.operands[0].sizes().vec()),
        result_shape(call.result_shape()) {
    Window::Pair after{};
    bool even = true;
    for (const size_t axis : {0, 1}) {
      const std::int64_t before = window.pad_before[axis];
      const std::int64_t spanned = (result_shape[3 + axis] - 1) * window.stride[axis] + window.extent(axis);
      after[axis] = spanned - before - operand_shape[3 + axis];
      even = even && after[axis] <= before && before - after[axis] < window.stride[axis];
    }
    if (even && pads) padding = window.pad_before;
    if (even && padding == window.pad_before) return;
    tensor =
        at::constant_pad_nd(tensor, {window.pad_before[1], after[1], window.pad_before[0], after[0]}, fill);
    cropping = {-window.pad_before[1], -after[1], -window.pad_before[0], -after[0]};
  }

  /// Of a kernel's `value`, and its way from the gradient of that to the gradient of `tensor`. That is also
  /// given a blank in place of `tensor`, as LibTorch asks for one where it needs only the shape.
  template <typename Kernel>
  [[nodiscard]] NodeResult result(const at::Tensor& value, const Kernel& pass_back) const {
    return {value.view(result_shape), [pass_back, padded_shape = tensor.sizes().vec(), cut = cropping,
                                       shape = operand_shape](const at::Tensor& gradient) {
              const at::Tensor blank =
                  at::empty(padded_shape, gradient.options(), at::MemoryFormat::ChannelsLast);
              const at::Tensor padded = pass_back(images_of(gradient), blank);
              return Tensors{(cut.empty() ? padded : at::constant_pad_nd(padded, cut)).view(shape)};
            }};
  }

  at::Tensor tensor;
  Shape operand_shape, result_shape, cropping;
  /// For the kernel.
  Window::Pair padding{0, 0};
};

/// A convolution that takes each pixel alone is a product of matrices, whose kernel adds the bias too.
NodeResult convolve_pixels(const NodeCall& call) {
  const auto as_maps = [](const at::Tensor& rows, const Shape& shape) {
    return rows.view({shape[0], shape[1], shape[3], shape[4], shape[2]}).permute({0, 1, 4, 2, 3});
  };
  const at::Tensor weights = call.constants[0].flatten(1);
  const at::Tensor rows = call.constants[1].addmm(pixels_of(call.operands[0]).flatten(0, 2), weights.t());
  return {as_maps(rows, call.result_shape()),
          [=, shape = call.operands[0].sizes().vec()](const at::Tensor& gradient) {
            return Tensors{as_maps(pixels_of(gradient).flatten(0, 2).mm(weights), shape)};
          }};
}

/// What each window of `images` reads, as [image][tap row][tap column][row][column][channel]. It is a view,
/// since CUDA's im2col and col2im launch a kernel for each image.
at::Tensor taps_of(const at::Tensor& images, const Window& window) {
  at::Tensor taps = images;
  for (const int axis : {0, 1}) {
    taps = taps.unfold(2 + axis, window.extent(axis), window.stride[axis]);
    taps = taps.slice(-1, 0, std::nullopt, window.dilation[axis]);
  }
  return taps.permute({0, 4, 5, 2, 3, 1});
}

/// The gradient of `images`, from that of their windows' `maxima`.
at::Tensor pass_back_maxima(const at::Tensor& images, const Window& window, const at::Tensor& maxima,
                            const at::Tensor& gradient, const Smoothing& smoothing) {
  const auto by_lane = [&](const at::Tensor& all) { return all.unflatten(0, {smoothing.width.size(0), -1}); };
  const auto as_one_tap = [&](const at::Tensor& maps) {
    return by_lane(maps.permute({0, 2, 3, 1}).unsqueeze(1).unsqueeze(1));
  };
  const at::Tensor parts = share_among(by_lane(taps_of(images, window)), {2, 3}, as_one_tap(maxima),
                                       as_one_tap(gradient), smoothing)
                               .flatten(0, 1);
  at::Tensor sums = at::zeros_like(images, at::MemoryFormat::ChannelsLast);
  const at::Tensor places = taps_of(sums, window);
  // Taps that span less than a stride meet no other window's, so one addition takes them all.
  const auto together = [&](int axis) {
    return gradient.size(2 + axis) == 1 ? window.kernel[axis]
                                        : (window.stride[axis] - 1) / window.dilation[axis] + 1;
  };
  for (std::int64_t row = 0; row < window.kernel[0]; row += together(0)) {
    for (std::int64_t column = 0; column < window.kernel[1]; column += together(1)) {
      const auto some = [&](const at::Tensor& all) {
        return all.slice(1, row, row + together(0)).slice(2, column, column + together(1));
      };
      some(places).add_(some(parts));
    }
  }
  return sums;
}

NodeResult sum_windows(const Window& window, const NodeCall& call) {
  const Images images(call, window, 0, /*pads=*/false);
  return images.result(
      at::avg_pool2d(images.tensor, window.kernel, window.stride, {0, 0}, /*ceil_mode=*/false,
                     /*count_include_pad=*/true, /*divisor_override=*/1),
      [window](const at::Tensor& gradient, const at::Tensor& blank) {
        return at::avg_pool2d_backward(gradient, blank, window.kernel, window.stride, {0, 0},
                                       /*ceil_mode=*/false, /*count_include_pad=*/true,
                                       /*divisor_override=*/1);
      });
}

}  // namespace

NodeResult run(const op::Conv& conv, const NodeCall& call) {
  const Window& window = conv.window;
  if (window.taps() == 1 && conv.groups == 1 && window.stride == Window::Pair{1, 1} &&
      call.operands[0].sizes().slice(3) == at::IntArrayRef(call.node.shape).slice(2))
    return convolve_pixels(call);
  const Images images(call, window, 0, /*pads=*/true);
  const at::Tensor& weights = call.constants[0];
  return images.result(at::conv2d(images.tensor, weights, call.constants[1], window.stride, images.padding,
                                  window.dilation, conv.groups),
                       [window, weights, padding = images.padding, groups = conv.groups](
                           const at::Tensor& gradient, const at::Tensor& blank) {
                         return std::get<0>(at::convolution_backward(
                             gradient, blank, weights, std::nullopt, window.stride, padding, window.dilation,
                             /*transposed=*/false, {0, 0}, groups, {true, false, false}));
                       });
}

NodeResult run(const op::Pool& pool, const NodeCall& call) {
  const Window& window = pool.window;
  if (pool.kind == op::Pool::Kind::kSum) return sum_windows(window, call);
  const bool pads = call.smoothing.is_sharp && 2 * window.pad_before[0] <= window.kernel[0] &&
                    2 * window.pad_before[1] <= window.kernel[1];
  const Images images(call, window, -std::numeric_limits<float>::infinity(), pads);
  const auto maxima = at::max_pool2d_with_indices(images.tensor, window.kernel, window.stride, images.padding,
                                                  window.dilation);
  if (!call.smoothing.is_sharp) {
    return images.result(std::get<0>(maxima),
                         [window, x = images.tensor, y = std::get<0>(maxima), smoothing = call.smoothing](
                             const at::Tensor& gradient, const at::Tensor& /*blank*/) {
                           return pass_back_maxima(x, window, y, gradient, smoothing);
                         });
  }
  return images.result(std::get<0>(maxima), [window, padding = images.padding, places = std::get<1>(maxima)](
                                                const at::Tensor& gradient, const at::Tensor& blank) {
    return at::max_pool2d_with_indices_backward(gradient, blank, window.kernel, window.stride, padding,
                                                window.dilation, /*ceil_mode=*/false, places);
  });
}

}  // namespace harrow
