#include "data/dataset.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/label_list.h"
#include "data/labels.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

const Tensor* find_named(const std::vector<Tensor>& arrays, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto found =
        std::ranges::find(arrays, name, [](const Tensor& array) { return lowercase(array.name); });
    if (found != arrays.end()) return &*found;
  }
  return nullptr;
}

const Tensor& find_samples(const std::vector<Tensor>& arrays, const DataRequest& request) {
  const auto own = std::ranges::find(arrays, request.inputs.empty() ? "" : request.inputs[0], &Tensor::name);
  if (own != arrays.end() && request.inputs.size() > 1) return *own;
  if (const Tensor* named = find_named(arrays, {"x", "images", "data", "inputs", "x_test", "test_images"}))
    return *named;
  if (own != arrays.end()) return *own;
  if (arrays.size() > 2)
    reject(request.data.string(),
           "it is not clear which array holds the samples; name it x, and the labels y");
  return *std::ranges::max_element(arrays, {},
                                   [](const Tensor& array) { return element_count(array.shape); });
}

/// Null if there are none. `others` are the arrays that are not the model's inputs.
const Tensor* find_labels(const std::vector<Tensor>& others, const std::string& file) {
  const Tensor* named =
      find_named(others, {"y", "labels", "label", "targets", "target", "y_test", "test_labels"});
  if (named == nullptr && others.size() > 1)
    reject(file, "it is not clear which array holds the labels; name it y, or give them with --labels FILE");
  return named != nullptr || others.empty() ? named : others.data();
}

/// A class is a whole number, a one-hot row, or a row of probabilities.
std::int64_t class_in(std::span<const double> row, const std::string& file, size_t number) {
  constexpr double kRounding = 0.02;
  if (row.size() == 1 && is_class_number(row[0])) return static_cast<std::int64_t>(row[0]);
  const bool is_distribution =
      std::ranges::min(row) >= 0 && std::abs(std::reduce(row.begin(), row.end()) - 1) < kRounding;
  if (row.size() > 1 && is_distribution) return std::ranges::max_element(row) - row.begin();
  reject(file, "label {} is {}, which is no class; {}{}", number,
         row.size() == 1 ? fmt::to_string(row[0]) : "neither one-hot nor a row of probabilities",
         row.size() == 1 ? "" : "for tags, give --task tags; ", kForRegression);
}

void read_label_array(ArrayFile& source, const Tensor& array, const std::string& file, bool wants_tags,
                      Dataset& dataset) {
  const std::int64_t count = std::ssize(dataset.samples);
  if (element_count(array.shape) == 0) {
    const std::vector<std::string> names = source.strings(array.name, count);
    if (!names.empty() && !wants_tags) return set_labels(names, dataset);
    reject(file, "array {} holds neither numbers nor {}; save names with .astype(str), one for each sample",
           excerpt(array.name), count_of(count, "name"));
  }
  if (array.shape.empty() || array.shape[0] != count) {
    reject(file, "the labels have shape {}, but there are {}", to_string(array.shape),
           count_of(count, "sample"));
  }
  const size_t width = element_count(array.shape) / count;
  size_t next = 0;
  std::vector<std::string> tag_sets;
  source.scan(array.name, [&](const Tensor& slice) {
    const std::vector<double> values = slice.values();
    for (size_t at = 0; at < values.size(); at += width, ++next) {
      const std::span<const double> row = std::span(values).subspan(at, width);
      if (wants_tags) tag_sets.push_back(tag_set_of(row, file));
      if (!wants_tags) dataset.samples[next].label = class_in(row, file, next);
    }
    return true;
  });
  dataset.has_labels = true;
  if (wants_tags) set_labels(tag_sets, dataset);
}

constexpr double kFarPastLevels = 2 * UINT8_MAX;

/// Returns whether further samples could still change what the data's scale is taken to be.
bool note_spread(const Tensor& slice, Dataset& dataset) {
  if (dataset.bytes) {
    const auto [low, high] = std::ranges::minmax(slice.bytes);
    dataset.spread.add({std::to_integer<int>(low) + 0.0, std::to_integer<int>(high) + 0.0});
    return dataset.spread.high < UINT8_MAX;
  }
  const auto is_outside = [](double value) { return value < 0 || value > 1; };  // which NaN is not
  const std::span floats(reinterpret_cast<const float*>(slice.bytes.data()),
                         slice.bytes.size() / sizeof(float));
  if (slice.type == ElementType::kFloat32 && std::ranges::none_of(floats, is_outside)) return true;
  const std::vector<double> values = slice.values();
  const auto width = static_cast<size_t>(element_count(dataset.shape));
  for (size_t at = 0; at < values.size(); at += width) {
    Spread own;
    for (const double value : std::span(values).subspan(at, width)) own.add(value);
    dataset.past_unit += own.lies_within(0, 1) ? 0 : 1;
    dataset.spread.add(own);
  }
  return 2 * dataset.past_unit < std::ssize(dataset.samples) ||
         dataset.spread.lies_within(-kFarPastLevels / 4, kFarPastLevels);
}

bool is_text_file(const fs::path& file) {
  std::string start(2, '\0');
  start.resize(InputStream(file, /*any_size=*/true).read(start));
  return start != "\x93N" && start != std::string(2, '\0') && !has_extension(file, ".npz") &&
         !has_extension(file, ".bin");
}

}  // namespace

void read_labels(const DataRequest& request, Dataset& dataset) {
  const fs::path& file = request.labels;
  dataset.label_source = file.string();
  if (is_text_file(file)) return read_label_list(read_input(file), request, dataset);
  if (!request.label_column.empty())
    reject("--label-column", "{} is an array, and has no columns", file.string());
  ArrayFile source(file);
  read_label_array(source, *find_labels(source.arrays(), file), file, request.wants_tags, dataset);
}

Dataset list_arrays(const DataRequest& request, ArrayFile& source) {
  const std::string name = request.data.string();
  const Tensor& samples = find_samples(source.arrays(), request);
  if (samples.shape.empty() || element_count(samples.shape) == 0)
    reject(name, "array {} holds no samples", excerpt(samples.name));
  const std::int64_t count = samples.shape[0];
  Dataset dataset{.array = samples.name,
                  .bytes = samples.type == ElementType::kUint8,
                  .shape = {samples.shape.begin() + 1, samples.shape.end()}};
  const fs::path file = identify_input(request.data);
  for (std::int64_t index = 0; index < count; ++index)
    dataset.samples.push_back({fmt::format("{}#{}", name, index), file, index});
  source.scan(samples.name, [&](const Tensor& slice) { return note_spread(slice, dataset); });
  std::vector<Tensor> others;
  for (const Tensor& array : source.arrays()) {
    if (&array == &samples) continue;
    if (request.inputs.size() < 2 || std::ranges::count(request.inputs, array.name) == 0) {
      others.push_back(array);
    } else if (array.shape.empty() || array.shape[0] != count) {
      reject(name, "array {} has shape {}, but there are {}", excerpt(array.name), to_string(array.shape),
             count_of(count, "sample"));
    } else {
      dataset.named_inputs[array.name] = element_count(array.shape) / count;
    }
  }
  if (!request.wants_labels) return dataset;
  if (!request.labels.empty()) {
    read_labels(request, dataset);
  } else if (const Tensor* labels = find_labels(others, name)) {
    dataset.label_source = "array " + excerpt(labels->name);
    read_label_array(source, *labels, name, request.wants_tags, dataset);
  }
  return dataset;
}

}  // namespace harrow
