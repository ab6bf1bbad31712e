// Convolution and pooling.

#include "torch/engine/fusion.h"
#include "torch/engine/own_kernel.h"
#include "torch/engine/torch_operations.h"
#include "torch/kernels/maxima.h"

namespace harrow {
namespace {

HARROW_FUSION(kBiased, (float x, float bias) { return x + bias; });

/// Of [lane, N, C, H, W]: all images, as [image, H, W, C].
at::Tensor pixels_of(const at::Tensor& maps) {
  return maps.permute({0, 1, 3, 4, 2}).contiguous().view({-1, maps.size(3), maps.size(4), maps.size(2)});
}

/// The same as LibTorch's kernels for windows take them: as [image, C, H, W], with the channels last in
/// memory.
at::Tensor images_of(const at::Tensor& maps) {
  return pixels_of(maps).permute({0, 3, 1, 2});
}

/// With their channels last, and of the type of `like`. LibTorch asks for such where it needs only a shape.
at::Tensor blank_images(const Shape& shape, const at::Tensor& like) {
  return at::empty(shape, like.options(), at::MemoryFormat::ChannelsLast);
}

/// An operand's images, padded for `window` to give exactly the node's shape. Even padding is left to a
/// kernel that `pads`.
struct Images {
  Images(const NodeCall& call, const Window& window, bool pads)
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
    tensor = at::constant_pad_nd(tensor, {window.pad_before[1], after[1], window.pad_before[0], after[0]});
    cropping = {-window.pad_before[1], -after[1], -window.pad_before[0], -after[0]};
  }

  /// Of a kernel's `value`, and its way from the gradient of that to the gradient of `tensor`.
  template <typename Kernel>
  [[nodiscard]] NodeResult result(const at::Tensor& value, const Kernel& pass_back) const {
    return {value.view(result_shape),
            [pass_back, cut = cropping, shape = operand_shape](const at::Tensor& gradient) {
              const at::Tensor padded = pass_back(images_of(gradient));
              return Tensors{(cut.empty() ? padded : at::constant_pad_nd(padded, cut)).view(shape)};
            }};
  }

  at::Tensor tensor;
  Shape operand_shape, result_shape, cropping;
  /// For the kernel.
  Window::Pair padding{0, 0};
};

/// From [image, H, W, C], in any number of axes, back to the `shape` [lane, N, C, H, W].
at::Tensor as_maps(const at::Tensor& pixels, const Shape& shape) {
  return pixels.view({shape[0], shape[1], shape[3], shape[4], shape[2]}).permute({0, 1, 4, 2, 3});
}

/// Of a convolution's `images`, which have their channels last: its maps, and its way back to them.
std::pair<at::Tensor, std::function<at::Tensor(const at::Tensor&)>> convolved(const at::Tensor& images,
                                                                              const NodeCall& call,
                                                                              const Window& window,
                                                                              std::int64_t groups) {
  const at::Tensor& weights = call.constants[0];
  const at::Tensor& bias = call.constants[1];
  const Shape shape = images.sizes().vec();
  const Window::Pair none{0, 0};
  if (window.taps() == 1 && groups == 1 && window.stride == Window::Pair{1, 1} && window.pad_before == none) {
    // It is a product of matrices, whose kernel adds the bias too.
    const auto rows_of = [](const at::Tensor& all) { return all.permute({0, 2, 3, 1}).flatten(0, 2); };
    const auto as_images = [shape](const at::Tensor& rows) {
      return rows.view({shape[0], shape[2], shape[3], -1}).permute({0, 3, 1, 2});
    };
    const at::Tensor matrix = weights.flatten(1);
    return {
        as_images(bias.defined() ? bias.addmm(rows_of(images), matrix.t()) : rows_of(images).mm(matrix.t())),
        [=](const at::Tensor& gradient) { return as_images(rows_of(gradient).mm(matrix)); }};
  }
  const bool adds_later = bias.defined() && bias.is_cuda();  // LibTorch would do so too, but more slowly
  const at::Tensor maps = at::conv2d(images, weights, adds_later ? at::Tensor() : bias, window.stride,
                                     window.pad_before, window.dilation, groups);
  if (adds_later) fused_into(maps, {}, kBiased, {maps, bias.view({-1, 1, 1})});
  return {maps, [=](const at::Tensor& gradient) {
            return std::get<0>(at::convolution_backward(gradient, blank_images(shape, gradient), weights,
                                                        std::nullopt, window.stride, window.pad_before,
                                                        window.dilation, /*transposed=*/false, {0, 0}, groups,
                                                        {true, false, false}));
          }};
}

/// Tensor cores take so many channels at once.
constexpr std::int64_t kChannelsAtOnce = 8;

/// A strided convolution of few channels, as most image models begin with, would leave them idle. It becomes
/// one of stride 1, in which each tile of a stride's pixels is one pixel of many channels.
bool takes_tiles(const op::Conv& conv, std::int64_t channels) {
  const Window& window = conv.window;
  return conv.groups == 1 && channels < kChannelsAtOnce && window.dilation == Window::Pair{1, 1} &&
         window.stride[0] * window.stride[1] > 1 && window.kernel[0] >= window.stride[0] &&
         window.kernel[1] >= window.stride[1];
}

/// The window over those tiles.
Window tile_window(const Window& window) {
  return {.kernel = {(window.kernel[0] - 1) / window.stride[0] + 1,
                     (window.kernel[1] - 1) / window.stride[1] + 1}};
}

/// Of [image, C, H, W], which is padded or cut to give `count` tiles.
class Tiling {
 public:
  Tiling(at::IntArrayRef shape, Window::Pair tile, Window::Pair before, Window::Pair count)
      : split_{shape[0], shape[1], count[0], tile[0], count[1], tile[1]},
        padding_{before[1], count[1] * tile[1] - before[1] - shape[3], before[0],
                 count[0] * tile[0] - before[0] - shape[2]},
        channels_(shape[1] * tile[0] * tile[1]) {}

  [[nodiscard]] at::Tensor tiles_of(const at::Tensor& images) const {
    const std::int64_t room = (channels_ + kChannelsAtOnce - 1) / kChannelsAtOnce * kChannelsAtOnce;
    const at::Tensor tiles = blank_images({split_[0], room, split_[2], split_[4]}, images);
    if (room > channels_) tiles.zero_();
    as_split(tiles).copy_(padded(images, 1).reshape(split_));
    return tiles;
  }

  [[nodiscard]] at::Tensor images_of(const at::Tensor& tiles) const {
    return padded(as_split(tiles).reshape({split_[0], split_[1], split_[2] * split_[3], -1}), -1);
  }

 private:
  [[nodiscard]] at::Tensor as_split(const at::Tensor& tiles) const {
    return tiles.narrow(1, 0, channels_)
        .unflatten(1, {split_[1], split_[3], split_[5]})
        .permute({0, 1, 4, 2, 5, 3});
  }

  [[nodiscard]] at::Tensor padded(const at::Tensor& images, int sign) const {
    Shape padding = padding_;
    for (std::int64_t& side : padding) side *= sign;
    return padding == Shape(4, 0) ? images : at::constant_pad_nd(images, padding);
  }

  Shape split_, padding_;
  std::int64_t channels_;
};

NodeResult convolve_tiles(const Window& window, const NodeCall& call) {
  const at::Tensor images = call.operands[0].flatten(0, 1);
  const Window wide = tile_window(window);
  const Tiling tiling(images.sizes(), window.stride, window.pad_before,
                      {call.node.shape[2] + wide.kernel[0] - 1, call.node.shape[3] + wide.kernel[1] - 1});
  const auto [maps, pass_back] = convolved(tiling.tiles_of(images), call, wide, 1);
  return {maps.view(call.result_shape()),
          [tiling, pass_back, shape = call.operands[0].sizes().vec()](const at::Tensor& gradient) {
            return Tensors{tiling.images_of(pass_back(images_of(gradient))).view(shape)};
          }};
}

std::string text_of(const kernels::Slide& slide) {
  return "{" + std::to_string(slide.taps) + ", " + std::to_string(slide.stride) + ", " +
         std::to_string(slide.dilation) + ", " + std::to_string(slide.padding) + "}";
}

NodeResult find_maxima(const Window& window, const NodeCall& call) {
  const auto whole = [](std::int64_t number) { return static_cast<int>(number); };
  const auto slide = [&](int axis) {
    return kernels::Slide{whole(window.kernel[axis]), whole(window.stride[axis]),
                          whole(window.dilation[axis]), whole(window.pad_before[axis])};
  };
  const Shape pooled = call.result_shape();
  const at::Tensor x = pixels_of(call.operands[0]);
  const at::Tensor maxima = x.new_empty({x.size(0), pooled[3], pooled[4], x.size(3)});
  const at::Tensor shares = call.passes_back ? at::empty_like(maxima) : at::Tensor();
  const at::Tensor& widths = call.smoothing.width;
  const kernels::Pooling pooling{.down = slide(0),
                                 .across = slide(1),
                                 .rows = whole(x.size(1)),
                                 .columns = whole(x.size(2)),
                                 .pooled_rows = whole(pooled[3]),
                                 .pooled_columns = whole(pooled[4]),
                                 .channels = whole(x.size(3)),
                                 .images_per_lane = whole(pooled[1]),
                                 .images = x.data_ptr(),
                                 .widths = widths.data_ptr(),
                                 .width_stride = widths.stride(0),
                                 .ramp = Kink::kRamp,
                                 .maxima = maxima.data_ptr(),
                                 .shares = address_of(shares)};
  const std::string settings =
      "own.down = " + text_of(pooling.down) + "; own.across = " + text_of(pooling.across) + ";";
  run_kernel(kernels::FindMaxima{pooling}, {x.size(3), maxima.numel(), false, settings}, {x, maxima, shares});
  return {as_maps(maxima, pooled), [pooling, settings, x, maxima, shares, widths,
                                    shape = call.operands[0].sizes().vec()](const at::Tensor& gradient) {
            const at::Tensor slopes = pixels_of(gradient);
            const at::Tensor result = x.new_empty(x.sizes());
            run_kernel(kernels::ShareMaxima{pooling, slopes.data_ptr(), result.data_ptr()},
                       {x.size(3), x.numel(), false, settings}, {x, maxima, shares, slopes, result});
            return Tensors{as_maps(result, shape)};
          }};
}

NodeResult sum_windows(const Window& window, const NodeCall& call) {
  const Images images(call, window, /*pads=*/false);
  return images.result(
      at::avg_pool2d(images.tensor, window.kernel, window.stride, {0, 0}, /*ceil_mode=*/false,
                     /*count_include_pad=*/true, /*divisor_override=*/1),
      [window, shape = images.tensor.sizes().vec()](const at::Tensor& gradient) {
        return at::avg_pool2d_backward(gradient, blank_images(shape, gradient), window.kernel, window.stride,
                                       {0, 0},
                                       /*ceil_mode=*/false, /*count_include_pad=*/true,
                                       /*divisor_override=*/1);
      });
}

}  // namespace

at::Tensor kernel_of(const op::Conv& conv, std::int64_t channels, std::int64_t outputs) {
  const Window& window = conv.window;
  const at::Tensor weights = view_of(std::span(*conv.weights),
                                     {outputs, channels / conv.groups, window.kernel[0], window.kernel[1]});
  // The kernels then keep all maps with their channels last, as tensor cores want them. In the other layout,
  // a repeatable convolution with dilation would leave cuDNN for a loop over the images. contiguous() would
  // not change the strides of a kernel with one channel or one tap.
  if (!takes_tiles(conv, channels)) return weights.clone(at::MemoryFormat::ChannelsLast);
  return Tiling(weights.sizes(), window.stride, {0, 0}, tile_window(window).kernel).tiles_of(weights);
}

NodeResult run(const op::Conv& conv, const NodeCall& call) {
  if (takes_tiles(conv, call.operands[0].size(2))) return convolve_tiles(conv.window, call);
  const Images images(call, conv.window, /*pads=*/true);
  Window window = conv.window;
  window.pad_before = images.padding;
  const auto [maps, pass_back] = convolved(images.tensor, call, window, conv.groups);
  return images.result(maps, pass_back);
}

NodeResult run(const op::Pool& pool, const NodeCall& call) {
  return pool.kind == op::Pool::Kind::kSum ? sum_windows(pool.window, call) : find_maxima(pool.window, call);
}

}  // namespace harrow
