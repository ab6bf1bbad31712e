#include "data/recipe.h"

#include <algorithm>
#include <cmath>

#include "data/frame.h"
#include "data/palette.h"
#include "support/error.h"
#include "support/json.h"
#include "support/text.h"

namespace harrow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe, array, index, label, shape, classes, channels_last, range, epsilon,
                                   mean, deviation, resize, cubic)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Property, at_least, at_most, tolerance, increasing, decreasing,
                                   protected_columns, agrees, elements)
NLOHMANN_JSON_SERIALIZE_ENUM(Recipe::Source, {{Recipe::Source::kFile, "file"},
                                              {Recipe::Source::kTable, "table"},
                                              {Recipe::Source::kPixels, "pixels"},
                                              {Recipe::Source::kValues, "values"},
                                              {Recipe::Source::kBox, "box"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Recipe::Decider, {{Recipe::Decider::kScores, "scores"},
                                               {Recipe::Decider::kCutoff, "cutoff"},
                                               {Recipe::Decider::kLabel, "label"}})

namespace {

/// Shows `visit` the members that the text has only if they are set. So a run from before they were there can
/// be resumed.
template <typename Visit>
void for_later_members(const Visit& visit) {
  visit("source", &Recipe::source);
  visit("label_column", &Recipe::label_column);
  visit("columns", &Recipe::columns);
  visit("arrays", &Recipe::arrays);
  visit("cutoff", &Recipe::cutoff);
  visit("property", &Recipe::property);
  visit("decider", &Recipe::decider);
}

double normalized(const Recipe& recipe, double value, size_t input, size_t inputs) {
  return (value - entry_for(recipe.mean, input, inputs, recipe.channels_last)) /
         entry_for(recipe.deviation, input, inputs, recipe.channels_last);
}

Range normalized(const Recipe& recipe, Range range, size_t input, size_t inputs) {
  for (double& value : range.values) value = normalized(recipe, value, input, inputs);
  return {normalized(recipe, range.low, input, inputs), normalized(recipe, range.high, input, inputs),
          std::move(range.values)};
}

/// With no ranges yet.
Region region_of(const Recipe& recipe, const Columns& columns) {
  Region region;
  for (std::uint32_t input = 0; input < columns.size(); ++input) {
    if (!columns[input].name.empty()) region.names[input] = columns[input].name;
    if (!columns[input].is_whole) continue;
    if (normalized(recipe, 0, input, columns.size()) != 0 ||
        normalized(recipe, 1, input, columns.size()) != 1) {
      reject("--mean and --std",
             "column {} holds whole numbers, which would not stay so; export the scaler with the model, or "
             "give --column '*=real'",
             excerpt(name_of(columns, input)));
    }
    region.whole.push_back(input);
  }
  return region;
}

void spread_bytes(std::vector<double>& values, const Recipe& recipe) {
  const double low = recipe.range.at(0);
  const double high = recipe.range.at(1);
  for (double& value : values) value = std::min(low + (high - low) * value / Palette::kWhite, high);
}

/// Seen as a matrix with `rows` rows.
std::vector<double> transposed(const std::vector<double>& values, size_t rows) {
  const size_t columns = values.size() / rows;
  std::vector<double> result(values.size());
  for (size_t i = 0; i < values.size(); ++i) result[i % columns * rows + i / columns] = values[i];
  return result;
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// A model with a flat input takes images as they are.
Frame frame_for(const Recipe& recipe, const Image& image) {
  return is_flat(recipe.shape)
             ? Frame{element_count(recipe.shape) / (image.height * image.width), image.height, image.width}
             : last_axes(recipe.shape, recipe.channels_last);
}

}  // namespace

std::string Recipe::text() const {
  nlohmann::json recipe = *this;
  for_later_members([&](const char* name, auto member) {
    if (this->*member != Recipe{}.*member) recipe[name] = this->*member;
  });
  if (norm != Norm::kLinf) recipe["norm"] = kNormNames.at(static_cast<size_t>(norm));
  return json_line(recipe);
}

Recipe Recipe::parse(const std::string& text, const std::string& file) {
  try {
    const nlohmann::json fields = parse_json(text);
    Recipe recipe = fields.get<Recipe>();
    recipe.norm = norm_named(fields.value("norm", "linf"));
    for_later_members(
        [&](const char* name, auto member) { recipe.*member = fields.value(name, recipe.*member); });
    return recipe;
  } catch (const nlohmann::json::exception& fault) {
    reject(file, "the store's recipe for this sample is damaged ({})", fault.what());
  }
}

std::vector<double> image_sample(const Recipe& recipe, const Image& image, const std::string& file) {
  const auto [channels, height, width, channels_last] = frame_for(recipe, image);
  if ((channels != 1 && channels != Image::kChannels) ||
      channels * height * width != element_count(recipe.shape)) {
    reject(file, "an image of {} by {} pixels does not fit the model's input {}; check --layout", image.width,
           image.height, to_string(recipe.shape));
  }
  const auto ratio = [](std::int64_t wanted, std::int64_t given) {
    return static_cast<double>(wanted) / static_cast<double>(given);
  };
  const double least = std::max(ratio(height, image.height), ratio(width, image.width));
  const double factor =
      recipe.resize == 0 ? least : ratio(recipe.resize, std::min(image.height, image.width));
  if (factor < least)
    reject(file, "with --resize {}, the image is smaller than the model's {} by {} pixels", recipe.resize,
           width, height);
  const std::vector<std::uint8_t> pixels = scale_and_crop(image, factor, recipe.cubic, height, width).pixels;
  std::vector<double> values(pixels.begin(), pixels.end());
  if (channels == 1) {  // the luma of ITU-R BT.601
    for (size_t i = 0; i < pixels.size(); i += 3)
      values[i / 3] = std::round(0.299 * pixels[i] + 0.587 * pixels[i + 1] + 0.114 * pixels[i + 2]);
    values.resize(pixels.size() / 3);
  }
  spread_bytes(values, recipe);
  return recipe.channels_last ? values : transposed(values, height * width);
}

std::vector<double> array_sample(const Recipe& recipe, const Tensor& sample, const std::string& file) {
  std::vector<double> values = sample.values();
  if (sample.type == ElementType::kUint8) spread_bytes(values, recipe);

  const Shape given = squeezed(sample.shape);
  const Shape wanted = squeezed(recipe.shape);
  if (std::ssize(values) == element_count(wanted)) {
    if (given == wanted || given.size() == 1 || wanted.size() == 1) return values;
    if (given.size() == 3 && wanted == Shape{given[2], given[0], given[1]})
      return transposed(values, given[0] * given[1]);
    if (given.size() == 3 && wanted == Shape{given[1], given[2], given[0]})
      return transposed(values, given[0]);
  }
  reject(file, "a sample has shape {}, but the model takes {}; the first axis must count the samples",
         to_string(sample.shape), to_string(recipe.shape));
}

Region region_around(const Recipe& recipe, const Columns& columns, std::vector<double>& values,
                     const std::string& place) {
  InputColumn usual;
  if (!recipe.range.empty()) usual.range = {recipe.range.at(0), recipe.range.at(1)};
  Region region = region_of(recipe, columns);
  region.ranges.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const InputColumn& column = columns.empty() ? usual : columns.at(i);
    const double value = values[i];
    const bool is_inside = std::isfinite(value) && value >= column.range.low && value <= column.range.high;
    if (!is_inside && columns.empty())
      reject(place, "the sample holds {}, which is outside {} to {}; set --range", value, usual.range.low,
             usual.range.high);
    if ((!is_inside && column.range.values.empty()) || (column.is_whole && value != std::floor(value))) {
      reject(place, "column {} has {}, and takes {}numbers from {} to {}; set --column",
             excerpt(name_of(columns, i)), value, column.is_whole ? "whole " : "", column.range.low,
             column.range.high);
    }
    const Range near = column.around(value, recipe.reach());
    if (!std::isfinite(near.high - near.low)) whole_range(recipe, columns, i);
    region.ranges.push_back(normalized(recipe, near, i, values.size()));
    values[i] = normalized(recipe, value, i, values.size());
  }
  return region;
}

Range whole_range(const Recipe& recipe, const Columns& columns, size_t input) {
  if (input >= columns.size()) reject("--epsilon", "it takes a value past all numbers; set --range");
  const Range& range = columns[input].range;
  if (!std::isfinite(range.high - range.low)) {
    reject("--column", "{} needs a range; give {}, or --range for all", excerpt(name_of(columns, input)),
           shell_word(name_of(columns, input) + (columns[input].is_text ? "=is:A,is:B" : "=LOW..HIGH")));
  }
  return normalized(recipe, range, input, columns.size());
}

Region whole_region(const Recipe& recipe, const Columns& columns) {
  Region region = region_of(recipe, columns);
  for (size_t input = 0; input < columns.size(); ++input)
    region.ranges.push_back(whole_range(recipe, columns, input));
  return region;
}

}  // namespace harrow
