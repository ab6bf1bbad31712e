#pragma once

#include "torch/kernels/packs.h"

// Max pooling and its smoothed gradient, each in one pass. Images are [image][row][column][channel].
namespace harrow::kernels {

/// One axis of a Window.
struct Slide {
  int taps, stride, dilation, padding;
};

struct Pooling {
  Slide down, across;
  /// Of an image, and of its maxima.
  int rows, columns, pooled_rows, pooled_columns;
  int channels;
  int images_per_lane;
  const void* images;
  /// A lane's width lies `width_stride` after the last one's. Times `ramp`, it is the reach of the smoothing.
  const void* widths;
  long width_stride;
  float ramp;
  /// By window: its maximum, and the inverse of the sum of its weights. The latter may be null.
  void* maxima;
  void* shares;

  struct Place {
    long image;
    int row, column, pack;
  };

  [[nodiscard]] static Place place_of(long item, int height, int breadth, int packs) {
    const long image = item / (long{height} * breadth * packs);
    const auto rest = static_cast<int>(item - image * height * breadth * packs);
    return {image, rest / packs / breadth, rest / packs % breadth, rest % packs};
  }

  template <typename T>
  [[nodiscard]] float reach_in(long image) const {
    return ramp * load<T, 1>(widths, image / images_per_lane * width_stride).at[0];
  }
};

/// An item is a pack of the maxima.
struct FindMaxima : Pooling {
  static constexpr const char* kName = "FindMaxima";

  template <typename T, int Width, typename Team>
  void run(long item) const {
    const int packs = channels / Width;
    const Place place = place_of(item, pooled_rows, pooled_columns, packs);
    const auto each_tap = [&](const auto& take) {
      for (int i = 0; i < down.taps; ++i) {
        for (int j = 0; j < across.taps; ++j) {
          const int row = place.row * down.stride + i * down.dilation - down.padding;
          const int column = place.column * across.stride + j * across.dilation - across.padding;
          if (row < 0 || row >= rows || column < 0 || column >= columns) continue;
          const auto x =
              load<T, Width>(images, ((place.image * rows + row) * columns + column) * packs + place.pack);
          each_of<Width>([&](int k) { take(k, x.at[k]); });
        }
      }
    };
    Pack<float, Width> most;
    each_of<Width>([&](int k) { most.at[k] = -freestanding::infinity(); });
    each_tap([&](int k, float x) { most.at[k] = x > most.at[k] || isnan(x) ? x : most.at[k]; });
    store<T, Width>(most, maxima, item);
    if (shares == nullptr) return;
    const float reach = reach_in<T>(place.image);
    Pack<float, Width> sums{};
    each_tap([&](int k, float x) { sums.at[k] += weight_in_maximum(x, most.at[k], reach); });
    each_of<Width>([&](int k) { sums.at[k] = 1 / at_least(sums.at[k], 1); });
    store<T, Width>(sums, shares, item);
  }
};

/// An item is a pack of the images. It gathers from the windows that have it, so no sum is atomic.
struct ShareMaxima : Pooling {
  static constexpr const char* kName = "ShareMaxima";

  const void* pooled_gradient;
  void* gradient;

  template <typename T, int Width, typename Team>
  void run(long item) const {
    const int packs = channels / Width;
    const Place place = place_of(item, rows, columns, packs);
    const float reach = reach_in<T>(place.image);
    const auto x = load<T, Width>(images, item);
    Pack<float, Width> sums{};
    each_window(down, place.row, pooled_rows, [&](int row) {
      each_window(across, place.column, pooled_columns, [&](int column) {
        const long window =
            ((place.image * pooled_rows + row) * pooled_columns + column) * packs + place.pack;
        const auto most = load<T, Width>(maxima, window);
        const auto share = load<T, Width>(shares, window);
        const auto slope = load<T, Width>(pooled_gradient, window);
        each_of<Width>([&](int k) {
          const float weight = weight_in_maximum(x.at[k], most.at[k], reach);
          sums.at[k] += weight > 0 ? weight * share.at[k] * slope.at[k] : 0;
        });
      });
    });
    store<T, Width>(sums, gradient, item);
  }

  /// Of an axis with `count` windows, those that read `position`.
  template <typename Take>
  static void each_window(const Slide& slide, int position, int count, const Take& take) {
    const int extent = (slide.taps - 1) * slide.dilation + 1;
    const int last = (position + slide.padding) / slide.stride;
    for (int back = 0; back * slide.stride < extent; ++back) {
      const int window = last - back;
      const int offset = position + slide.padding - window * slide.stride;
      if (window >= 0 && window < count && offset >= 0 && offset < extent && offset % slide.dilation == 0)
        take(window);
    }
  }
};

}  // namespace harrow::kernels
