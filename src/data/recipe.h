#pragma once

#include <string>
#include <vector>

#include "data/images.h"
#include "spec/ball.h"
#include "spec/spec.h"

namespace harrow {

/// All that turns one labelled sample of a file into a robustness spec.
struct Recipe {
  /// Where the sample is in a file of arrays. The name is empty for an image.
  std::string array;
  std::int64_t index = 0;
  std::int64_t label = 0;

  /// Of the model.
  Shape shape;
  std::int64_t classes = 0;
  bool channels_last = false;

  /// The values that a sample may take, and how far it may move, before normalization. Empty for any value.
  std::vector<double> range;
  double epsilon = 0;
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};
  /// The shorter side of an image before it is cropped; 0 for just enough to cover the input.
  std::int64_t resize = 0;
  bool cubic = false;
  /// That of `epsilon`.
  Norm norm = Norm::kLinf;

  /// How far one value may move.
  [[nodiscard]] double reach() const { return norm == Norm::kL0 ? kInfinity : epsilon; }

  /// As JSON, and back. parse() throws InputError.
  [[nodiscard]] std::string text() const;
  static Recipe parse(const std::string& text, const std::string& file);
};

/// The sample's values in the order of the model's input, not yet normalized. 8-bit values are spread over
/// the recipe's range. Throw InputError if the sample does not fit.
std::vector<double> image_sample(const Recipe& recipe, const Image& image, const std::string& file);
std::vector<double> array_sample(const Recipe& recipe, const Tensor& sample, const std::string& file);

struct SampleSpec {
  /// Unsafe if another class scores at least as high as the label. Its box lies around the ball.
  Spec spec;
  /// Normalized.
  std::vector<double> sample;
};
/// Throws InputError, which names `place`, for values outside the range.
SampleSpec make_spec(const Recipe& recipe, std::vector<double> values, const std::string& place);

}  // namespace harrow
