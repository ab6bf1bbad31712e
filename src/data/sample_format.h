#pragma once

#include <string>
#include <vector>

#include "data/images.h"
#include "support/tensors.h"

namespace harrow {

/// How the samples of a data set become the values of a model's input.
struct SampleFormat {
  /// Of that input.
  Shape shape;
  bool channels_last = false;
  /// The values that a sample may take, before normalization. Empty for any value.
  std::vector<double> range;
  /// The shorter side of an image before it is cropped; 0 for just enough to cover the input.
  std::int64_t resize = 0;
  bool cubic = false;
  /// The model takes blue first, and the data has red first.
  bool is_bgr = false;
  /// An array of 8-bit values holds plain numbers, and not levels.
  bool keeps_bytes = false;
};

/// The format's shape with the sides of `image`, once that is scaled as the format says.
Shape own_shape(const SampleFormat& format, const Image& image);

/// The sample's values in the order of the model's input, not yet normalized. 8-bit levels are spread over
/// the format's range. Throw InputError if the sample does not fit.
std::vector<double> image_sample(const SampleFormat& format, const Image& image, const std::string& file);
std::vector<double> array_sample(const SampleFormat& format, const Tensor& sample, const std::string& file);

}  // namespace harrow
