#include "data/recipe.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "data/frame.h"
#include "data/palette.h"
#include "spec/clause_builder.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe, array, index, label, shape, classes, channels_last, range, epsilon,
                                   mean, deviation, resize, cubic)

namespace {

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
  // Left out for L∞, so that a run from before there were others can be resumed.
  if (norm != Norm::kLinf) recipe["norm"] = kNormNames.at(static_cast<size_t>(norm));
  return recipe.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Recipe Recipe::parse(const std::string& text, const std::string& file) {
  try {
    const nlohmann::json fields = nlohmann::json::parse(text);
    Recipe recipe = fields.get<Recipe>();
    recipe.norm = norm_named(fields.value("norm", "linf"));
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

SampleSpec make_spec(const Recipe& recipe, std::vector<double> values, const std::string& place) {
  const double low = recipe.range.empty() ? -kInfinity : recipe.range.at(0);
  const double high = recipe.range.empty() ? kInfinity : recipe.range.at(1);
  Spec spec{static_cast<std::uint32_t>(values.size()), static_cast<std::uint32_t>(recipe.classes)};
  spec.formula.bounds.reserve(values.size());
  for (std::uint32_t i = 0; i < values.size(); ++i) {
    const double value = values[i];
    if (!std::isfinite(value) || value < low || value > high)
      reject(place, "the sample holds {}, which is outside {} to {}; set --range", value, low, high);
    const auto of_channel = [&](const std::vector<double>& numbers) {
      return entry_for(numbers, i, values.size(), recipe.channels_last);
    };
    const auto normalized = [&](double x) {
      return (std::clamp(x, low, high) - of_channel(recipe.mean)) / of_channel(recipe.deviation);
    };
    spec.formula.bounds.push_back(
        {.input = i, .low = normalized(value - recipe.reach()), .high = normalized(value + recipe.reach())});
    values[i] = normalized(value);
  }
  Alternatives rivals;
  for (std::int64_t rival = 0; rival < recipe.classes; ++rival) {
    if (rival == recipe.label) continue;
    Clause wins;
    add_ranking(wins, rival, recipe.label, /*strict=*/false);
    rivals.add(std::move(wins));
  }
  std::move(rivals).add_to(spec.formula);
  return {std::move(spec), std::move(values)};
}

}  // namespace harrow
