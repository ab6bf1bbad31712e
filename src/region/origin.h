#pragma once

#include <memory>
#include <string>
#include <vector>

#include "region/input_space.h"
#include "region/region.h"

namespace harrow {

struct PropertyTerms;

/// A sample of the data, and the region around it.
struct Origin {
  std::shared_ptr<const InputSpace> space;
  Norm norm = Norm::kLinf;
  double radius = 0;
  /// In the data's own units.
  std::vector<double> sample;
  /// The rows of inputs that a finding has, each of which starts from the sample.
  size_t rows = 1;
  /// The class that it must keep, if that is the property, or -1; and whether the data has said so.
  std::int64_t label = -1;
  bool is_labelled = false;
  bool is_image_file = false;
  /// For a table: the sample as the file has it, by input.
  std::vector<std::string> cells;
  /// That of the model's input, where each sample has its own.
  Shape shape;
  /// In hertz; 0 unless it is a sound.
  std::int64_t sample_rate = 0;
  /// Under a task: its terms, the model's outputs for the sample, and whether its labels say that they are
  /// wrong.
  std::shared_ptr<const PropertyTerms> terms;
  std::shared_ptr<const std::vector<Tensor>> outputs;
  bool is_mistaken = false;

  [[nodiscard]] double reach() const { return region_of(norm).reach(radius); }
  [[nodiscard]] Extent extent() const { return space->around(sample, reach()); }

  /// The sample as the model takes it, once for each row.
  [[nodiscard]] std::vector<double> point() const {
    std::vector<double> all = space->normalized(sample);
    all.resize(rows * sample.size());
    for (size_t i = sample.size(); i < all.size(); ++i) all[i] = all[i - sample.size()];
    return all;
  }
};

}  // namespace harrow
