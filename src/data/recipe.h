#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/columns.h"
#include "data/images.h"
#include "spec/ball.h"

namespace harrow {

/// What a spec asks, if not that a sample keeps its label. The members are the options of their names.
struct Property {
  std::optional<double> at_least, at_most, tolerance;
  std::vector<std::string> increasing, decreasing, protected_columns;
  bool agrees = false;
  std::vector<std::uint32_t> elements;

  [[nodiscard]] bool is_robustness() const { return *this == Property{}; }
  [[nodiscard]] bool is_monotonicity() const { return !increasing.empty() || !decreasing.empty(); }
  [[nodiscard]] bool has_two_rows() const { return is_monotonicity() || !protected_columns.empty(); }
  /// Whether it speaks of classes, and not of the outputs' values.
  [[nodiscard]] bool is_of_classes() const {
    return !at_least && !at_most && !tolerance && !is_monotonicity();
  }

  bool operator==(const Property&) const = default;
};

/// All that turns one sample of a file, or a box, into a spec.
struct Recipe {
  /// For a sample without one: the model's own answer counts.
  static constexpr std::int64_t kOwnAnswer = -1;
  /// A CSV file is a `table`, or has the `pixels` of images, or their `values`. A `box` has no file of its
  /// own.
  enum class Source : std::uint8_t { kFile, kTable, kPixels, kValues, kBox };
  /// What says which class a model gives: its highest score, or its only one and `cutoff`; the second of its
  /// two and `cutoff`; or its own label.
  enum class Decider : std::uint8_t { kScores, kCutoff, kLabel };

  /// Where the sample is in a file of arrays. The name is empty for an image.
  std::string array;
  std::int64_t index = 0;
  std::int64_t label = 0;

  /// Of the model: the input that moves, and the number of its scores.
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

  Source source = Source::kFile;
  /// For a CSV file; see TableLayout.
  std::string label_column;
  /// The values of `--column`.
  std::vector<std::string> columns;
  /// For a model with several inputs: the array of each. All but `array` stay as they are.
  std::vector<std::string> arrays;
  /// See Scores.
  double cutoff = 0;
  Property property;
  Decider decider = Decider::kScores;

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

/// What a sample may become, normalized as `values` then are too. `columns` is empty if the recipe's range
/// and radius hold for all. Throws InputError, which names `place`, for values outside their range.
Region region_around(const Recipe& recipe, const Columns& columns, std::vector<double>& values,
                     const std::string& place);

/// All that `input` may hold, normalized. Throws InputError if that has no end.
Range whole_range(const Recipe& recipe, const Columns& columns, size_t input);

/// The same for all inputs.
Region whole_region(const Recipe& recipe, const Columns& columns);

}  // namespace harrow
