#include "problem/data_rows.h"

#include <algorithm>

#include "data/dataset.h"
#include "data/frame.h"
#include "data/palette.h"
#include "data/recipe.h"
#include "engine/ort/ort_samples.h"
#include "problem/input_cache.h"
#include "spec/expected.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"

namespace harrow {
namespace {

/// For a model that leaves sizes open: how many elements the data gives its input. Images become squares.
std::int64_t input_elements(const Shape& shape, const Dataset& dataset, const Options& options) {
  if (!dataset.array.empty()) return dataset.elements;
  if (shape.size() < 3 || std::find(shape.begin() + 1, shape.end(), Port::kSymbolic) == shape.end()) return 0;
  const std::string& first = dataset.samples[0].file;
  const Image image = decode_image(read_input(first), first);
  Shape settled(shape.begin() + 1, shape.end());
  std::ranges::replace(settled, Port::kSymbolic,
                       options.resize.value_or(std::min(image.height, image.width)));
  return element_count(settled);
}

/// What all samples share.
Recipe common_recipe(const Options& options, const Dataset& dataset) {
  OnnxFile file = InputCache().read_onnx(options.model);
  if (file.inputs.size() != 1)
    reject(options.model.string(), "specs from data need a model with one input, and this has {}",
           file.inputs.size());
  const std::int64_t elements = input_elements(file.inputs[0].shape, dataset, options);
  const Model model({plain_network(std::move(file), elements)});
  const Port& input = model.networks[0].inputs[0];
  Recipe recipe{.array = dataset.array,
                .shape = input.shape,
                .classes = element_count(OrtSamples(model).outputs().at(0).shape),
                .channels_last = has_channels_last(input.shape, options.layout),
                .range = options.range,
                .epsilon = options.epsilon.value_or(0),
                .resize = options.resize.value_or(0),
                .cubic = options.interpolation == "bicubic",
                .norm = norm_named(options.norm)};
  if (recipe.classes < 2)
    reject(options.model.string(),
           "specs from data need a first output with a score for each of at least two classes");
  if (recipe.range.empty() && (dataset.bytes || dataset.unit))
    recipe.range = {0, dataset.bytes && !is_real(input.type) ? 255.0 : 1.0};
  if (recipe.norm == Norm::kL0 && recipe.range.empty())
    reject("--norm l0", "a value that changes may go anywhere in its range, so give that with --range");
  if (!is_real(input.type) && options.deviation.empty() && recipe.epsilon < 1) {
    reject("--epsilon", "the model takes whole numbers, which {} cannot change; give it in those, such as 8",
           recipe.epsilon);
  }
  recipe.mean = for_channels(options.mean, 0, "--mean", recipe.shape, recipe.channels_last);
  recipe.deviation = for_channels(options.deviation, 1, "--std", recipe.shape, recipe.channels_last);
  return recipe;
}

}  // namespace

std::vector<Instance> rows_from_data(const Options& options) {
  const Dataset dataset = list_dataset(options.data, options.labels);
  Recipe recipe = common_recipe(options, dataset);
  if (!dataset.array.empty() && dataset.elements != element_count(recipe.shape)) {
    reject(options.data.string(),
           "a sample has {}, but the model takes {}; the first axis must count the samples, and sizes that "
           "the model leaves open must be equal",
           count_of(dataset.elements, "value"), to_string(recipe.shape));
  }
  const std::filesystem::path model = identify_input(options.model);
  const std::int64_t count = std::min(options.samples.value_or(INT64_MAX), std::ssize(dataset.samples));
  std::vector<Instance> rows;
  rows.reserve(count);
  for (std::int64_t row = 0; row < count; ++row) {
    const Sample& sample = dataset.samples[row * std::ssize(dataset.samples) / count];
    if (sample.label >= recipe.classes) {
      reject(sample.name, "its label is {}, but the model scores only {} classes, counted from 0",
             sample.label, recipe.classes);
    }
    recipe.index = sample.index;
    recipe.label = sample.label;
    rows.push_back({options.model.string(), sample.name, model, sample.file, "", recipe.text()});
  }
  return rows;
}

std::vector<Instance> rows_of(const Options& options) {
  if (!options.data.empty()) return rows_from_data(options);
  std::vector<Instance> rows = read_instances(options.inputs);
  for (const std::filesystem::path& file : options.expected) read_expected(file, rows);
  return rows;
}

std::vector<std::string> classes_of(const Options& options, std::span<const Instance> rows) {
  if (options.classes.empty()) return list_classes(options.data, options.labels);
  std::vector<std::string> names = read_names(options.classes);
  const std::int64_t scores =
      options.data.empty() ? 0 : Recipe::parse(rows[0].recipe, rows[0].vnnlib).classes;
  if (std::ssize(names) < scores) {
    reject(options.classes.string(), "it has {}, but the model scores {} classes; give one a line",
           count_of(std::ssize(names), "name"), scores);
  }
  return names;
}

}  // namespace harrow
