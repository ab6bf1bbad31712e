#pragma once

#include <string>
#include <vector>

#include "data/cells.h"
#include "data/sample_format.h"
#include "property/terms.h"
#include "region/ball.h"
#include "spec/instances.h"
#include "spec/spec.h"

namespace harrow {

/// What all rows of a run on data, or on a box, share: how a sample is read, its region and its property.
struct Recipe : SampleFormat {
  /// A CSV file is a `table`, or has the `pixels` of images, or their `values`. A `box` has no file of its
  /// own.
  enum class Medium : std::uint8_t { kFile, kTable, kPixels, kValues, kBox, kSound, kText };
  /// What says which class a model gives: its highest score, or its only one and `cutoff`; the second of its
  /// two and `cutoff`; or its own label.
  enum class Decider : std::uint8_t { kScores, kCutoff, kLabel };

  Medium medium = Medium::kFile;
  /// Where the samples are in a file of arrays. The name is empty for images.
  std::string array;
  /// For a model with several inputs: the array of each. All but `array` stay as they are.
  std::vector<std::string> arrays;
  /// For a CSV file; see TableLayout.
  std::string label_column;
  DecimalMark decimal = DecimalMark::kUnknown;
  /// Some columns are one-hot groups; see Flags.
  bool has_one_hot = false;
  /// The values of `--column`.
  std::vector<std::string> columns;
  /// For texts: the value of `--text-column`.
  std::string text_column;
  /// For sound, in hertz; and see Network::standardizes.
  std::int64_t sample_rate = 0;
  bool standardizes = false;
  /// Each sample gives the sizes that the model leaves open. `shape` has those of the first.
  bool has_own_sizes = false;
  /// Under a task: the names of those that it reads.
  std::vector<std::string> outputs;
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};

  Norm norm = Norm::kLinf;
  /// The largest radius, before normalization.
  double epsilon = 0;

  PropertyTerms terms;
  /// The number of the model's scores; for the rest, see Scores.
  std::int64_t classes = 0;
  double cutoff = 0;
  Decider decider = Decider::kScores;

  [[nodiscard]] bool is_csv() const { return medium >= Medium::kTable && medium <= Medium::kValues; }
  /// For a sample of that shape, if it has its own.
  [[nodiscard]] ModelUse use(const Shape& own) const {
    return {has_own_sizes ? own : Shape(), outputs, standardizes};
  }
  /// Whether the inputs are columns even if the samples are no table.
  [[nodiscard]] bool needs_columns() const;
};

/// The JSON that a store keeps for the rows of one recipe.
class RecipeText {
 public:
  explicit RecipeText(const Recipe& recipe);

  [[nodiscard]] std::string of(const SampleKey& sample) const;

 private:
  /// What lies before the sample's index, between that and its label, and after that.
  std::string start_, middle_, end_;
};

/// Those of a row that has a recipe. They throw InputError.
Recipe recipe_of(const Instance& row);
SampleKey sample_of(const Instance& row);

}  // namespace harrow
