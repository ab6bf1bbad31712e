#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/columns.h"
#include "data/palette.h"
#include "data/sample_format.h"
#include "region/extent.h"

namespace harrow {

/// What a model's inputs can hold at all, and how the data's own units become the model's. All rows of a run
/// share one. Its methods throw InputError.
class InputSpace {
 public:
  /// For `mean` and `deviation`, see entry_for(). There are no `columns` if the format's range holds for all
  /// `inputs`.
  InputSpace(const SampleFormat& format, size_t inputs, std::vector<double> mean,
             std::vector<double> deviation, Columns columns = {});

  [[nodiscard]] size_t inputs() const { return inputs_; }
  [[nodiscard]] const Columns& columns() const { return columns_; }
  /// Whether the values have a range that holds for all, and that one.
  [[nodiscard]] bool is_bounded() const { return palette_ != nullptr; }
  [[nodiscard]] const Range& range() const { return range_; }
  /// What a change of 1 in the model's units is in the data's.
  [[nodiscard]] double deviation_of(size_t input) const {
    return entry_for(deviation_, input % inputs_, inputs_, channels_last_);
  }

  /// Refuses a sample with values outside their range. `place` is for the message.
  void check(std::span<const double> sample, const std::string& place) const;
  /// kMissing stays as it is, here and in around().
  [[nodiscard]] std::vector<double> normalized(std::vector<double> sample) const;
  /// One value, from the data's units to the model's and back.
  [[nodiscard]] double normalized(double value, size_t input) const;
  [[nodiscard]] double restored(double value, size_t input) const;

  /// What `sample` may become, where an input without a radius of its own may move by `reach`.
  [[nodiscard]] Extent around(std::span<const double> sample, double reach) const;
  /// All that the columns may hold, and one of them. That must have an end.
  [[nodiscard]] Extent whole() const;
  [[nodiscard]] Range whole_range(size_t input) const;

  /// For shades from `low` to `high`, and for a spec with so many `rows` of inputs.
  [[nodiscard]] Palette palette(double low, double high, size_t rows = 1) const;
  /// That of its own range, for one row; null if it has none.
  [[nodiscard]] const std::shared_ptr<const Palette>& own_palette() const { return palette_; }

 private:
  [[nodiscard]] Range normalized(Range range, size_t input) const;

  size_t inputs_;
  bool channels_last_;
  Range range_;
  std::vector<double> mean_, deviation_;
  Columns columns_;
  std::shared_ptr<const Palette> palette_;
};

}  // namespace harrow
