#include "region/input_space.h"

#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

/// Replaces each value with `change` of it and its entry of `numbers`; see entry_for().
template <typename Change>
void apply_entries(std::span<double> values, const std::vector<double>& numbers, bool channels_last,
                   const Change& change) {
  const size_t count = numbers.size();
  if (channels_last && count > 1) {
    for (size_t i = 0, entry = 0; i < values.size(); ++i, entry = entry + 1 == count ? 0 : entry + 1)
      values[i] = values[i] == kMissing ? kMissing : change(values[i], numbers[entry]);
    return;
  }
  const auto first_of = [&](size_t entry) { return (entry * values.size() + count - 1) / count; };
  for (size_t entry = 0; entry < count; ++entry) {
    const double number = numbers[entry];
    for (double& value : values.subspan(first_of(entry), first_of(entry + 1) - first_of(entry)))
      value = value == kMissing ? kMissing : change(value, number);
  }
}

}  // namespace

InputSpace::InputSpace(const SampleFormat& format, size_t inputs, std::vector<double> mean,
                       std::vector<double> deviation, Columns columns)
    : inputs_(inputs),
      channels_last_(format.channels_last),
      range_(format.range.empty() ? Range{-kInfinity, kInfinity}
                                  : Range{format.range.at(0), format.range.at(1)}),
      mean_(std::move(mean)),
      deviation_(std::move(deviation)),
      columns_(std::move(columns)) {
  if (!format.range.empty()) palette_ = std::make_shared<const Palette>(palette(range_.low, range_.high));
  for (size_t input = 0; input < columns_.size(); ++input) {
    const Range unit = normalized(Range{0, 1}, input);
    if (!columns_[input].is_whole || (unit.low == 0 && unit.high == 1)) continue;
    reject("--mean and --std",
           "column {} holds whole numbers, which would not stay so; export the scaler with the model, or "
           "give --column '*=real'",
           excerpt(name_of(columns_, input)));
  }
}

void InputSpace::check(std::span<const double> sample, const std::string& place) const {
  const auto holds = [](const Range& range, double value) {
    return (std::isfinite(value) && value >= range.low && value <= range.high) || value == kMissing;
  };
  if (columns_.empty()) {
    const auto outside = std::ranges::find_if(sample, [&](double value) { return !holds(range_, value); });
    if (outside == sample.end()) return;
    reject(place, "the sample holds {}, which is outside {} to {}; set --range", *outside, range_.low,
           range_.high);
  }
  for (size_t i = 0; i < sample.size(); ++i) {
    const InputColumn& column = columns_.at(i);
    if ((holds(column.range, sample[i]) || !column.range.values.empty()) &&
        (!column.is_whole || sample[i] == std::floor(sample[i])))
      continue;
    reject(place, "column {} has {}, and takes {}numbers from {} to {}; set --column",
           excerpt(name_of(columns_, i)), sample[i], column.is_whole ? "whole " : "", column.range.low,
           column.range.high);
  }
}

std::vector<double> InputSpace::normalized(std::vector<double> sample) const {
  if (mean_ != std::vector{0.0}) apply_entries(sample, mean_, channels_last_, std::minus());
  if (deviation_ != std::vector{1.0}) apply_entries(sample, deviation_, channels_last_, std::divides());
  return sample;
}

double InputSpace::normalized(double value, size_t input) const {
  return value == kMissing ? value
                           : (value - entry_for(mean_, input, inputs_, channels_last_)) / deviation_of(input);
}

double InputSpace::restored(double value, size_t input) const {
  return value == kMissing ? value
                           : value * deviation_of(input) + entry_for(mean_, input, inputs_, channels_last_);
}

Range InputSpace::normalized(Range range, size_t input) const {
  const auto normalize = [&](double& value) { value = normalized(value, input); };
  normalize(range.low);
  normalize(range.high);
  std::ranges::for_each(range.values, normalize);
  return range;
}

Extent InputSpace::around(std::span<const double> sample, double reach) const {
  Extent extent{{sample.begin(), sample.end()}, {sample.begin(), sample.end()}};
  if (columns_.empty()) {
    for (double& low : extent.low) low = low == kMissing ? low : std::max(low - reach, range_.low);
    for (double& high : extent.high) high = high == kMissing ? high : std::min(high + reach, range_.high);
    if (!is_bounded() && !(all_finite(extent.low) && all_finite(extent.high)))
      reject("--epsilon", "it takes a value past all numbers; set --range");
    return {normalized(std::move(extent.low)), normalized(std::move(extent.high))};
  }
  for (std::uint32_t input = 0; input < sample.size(); ++input) {
    Range near = columns_.at(input).around(sample[input], reach);
    extent.set(input,
               std::isfinite(near.high - near.low) ? normalized(std::move(near), input) : whole_range(input));
  }
  return extent;
}

Extent InputSpace::whole() const {
  Extent extent{std::vector<double>(inputs_), std::vector<double>(inputs_)};
  for (std::uint32_t input = 0; input < inputs_; ++input) extent.set(input, whole_range(input));
  return extent;
}

Range InputSpace::whole_range(size_t input) const {
  const Range& range = columns_.at(input).range;
  if (!std::isfinite(range.high - range.low)) {
    reject("--column", "{} needs a range; give {}, or --range for all", excerpt(name_of(columns_, input)),
           shell_word(name_of(columns_, input) + (columns_[input].is_text ? "=is:A,is:B" : "=LOW..HIGH")));
  }
  return normalized(range, input);
}

Palette InputSpace::palette(double low, double high, size_t rows) const {
  if (rows == 1) return {low, high, mean_, deviation_, inputs_, channels_last_};
  std::vector<double> mean;
  std::vector<double> deviation;
  for (size_t input = 0; input < rows * inputs_; ++input) {
    mean.push_back(entry_for(mean_, input % inputs_, inputs_, channels_last_));
    deviation.push_back(deviation_of(input));
  }
  return {low, high, mean, deviation, rows * inputs_, /*channels_last=*/true};
}

}  // namespace harrow
