#include "data/dataset.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>

#include "data/array_file.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

bool is_label(double value) {
  return value >= 0 && value < limits::kVariables && value == std::floor(value);
}

/// Archives and editors leave such files and folders behind.
bool is_hidden(const fs::path& path) {
  return path.filename().native().starts_with('.') || path.filename() == "__MACOSX";
}

/// Formats that cannot be decoded count too, so that their rows say so.
bool is_image(const fs::path& file) {
  return std::ranges::any_of(
      std::array{".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".pgm", ".ppm", ".tif", ".tiff", ".webp"},
      [&](const char* extension) { return has_extension(file, extension); });
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code failed;
  std::vector<fs::path> entries(fs::directory_iterator(folder, failed), fs::directory_iterator{});
  if (failed) reject(folder.string(), "cannot read: {}", failed.message());
  std::erase_if(entries, is_hidden);
  std::ranges::sort(entries);
  return entries;
}

void add_images(const fs::path& folder, std::int64_t label, int depth, std::vector<Sample>& samples) {
  constexpr int kDeepest = 8;  // links can form a loop
  for (const fs::path& entry : entries_of(folder)) {
    if (std::error_code ignored; fs::is_directory(entry, ignored)) {
      if (depth == kDeepest) reject(entry.string(), "folders nest deeper than {}", kDeepest);
      add_images(entry, label, depth + 1, samples);
    } else if (is_image(entry)) {
      samples.push_back({entry.string(), identify_input(entry), 0, label});
    }
  }
}

/// A class goes by its whole line, or by the line's first word, as in `n01440764 tench`.
std::map<std::string, std::int64_t> read_class_names(const fs::path& file) {
  std::map<std::string, std::int64_t> labels;
  for (std::int64_t label = 0; const std::string& name : read_names(file)) {
    labels.try_emplace(name.substr(0, name.find_first_of(" \t,")), label);
    labels[name] = label++;
  }
  return labels;
}

std::vector<fs::path> folders_in(const fs::path& root) {
  std::vector<fs::path> folders = entries_of(root);
  std::erase_if(folders, [](const fs::path& entry) {
    std::error_code ignored;
    return !fs::is_directory(entry, ignored);
  });
  return folders;
}

double number_of(const fs::path& folder) {
  return parse_number(folder.filename().native()).value_or(-1);
}

Dataset list_images(const fs::path& root, const fs::path& names_file) {
  const std::vector<fs::path> folders = folders_in(root);
  const bool numbered = std::ranges::all_of(folders, is_label, number_of);
  const auto names =
      names_file.empty() ? std::map<std::string, std::int64_t>() : read_class_names(names_file);
  Dataset dataset;
  for (const fs::path& folder : folders) {
    std::int64_t label = numbered ? static_cast<std::int64_t>(number_of(folder)) : &folder - folders.data();
    if (!names_file.empty()) {
      const auto named = names.find(folder.filename());
      if (named == names.end())
        reject(names_file.string(), "no line names the class {}", excerpt(folder.filename().native()));
      label = named->second;
    }
    add_images(folder, label, 0, dataset.samples);
  }
  if (dataset.samples.empty())
    reject(root.string(), "no PNG or JPEG image lies in a folder for its class, as in cat/1.png");
  return dataset;
}

const Tensor* find_named(const std::vector<Tensor>& arrays, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto found =
        std::ranges::find(arrays, name, [](const Tensor& array) { return lowercase(array.name); });
    if (found != arrays.end()) return &*found;
  }
  return nullptr;
}

const Tensor& find_samples(const std::vector<Tensor>& arrays, const std::string& file) {
  if (const Tensor* named = find_named(arrays, {"x", "images", "data", "inputs", "x_test", "test_images"}))
    return *named;
  if (arrays.size() > 2)
    reject(file, "it is not clear which array holds the samples; name it x, and the labels y");
  return *std::ranges::max_element(arrays, {},
                                   [](const Tensor& array) { return element_count(array.shape); });
}

const Tensor& find_labels(const std::vector<Tensor>& arrays, const Tensor& samples, const std::string& file) {
  const Tensor* named =
      find_named(arrays, {"y", "labels", "label", "targets", "target", "y_test", "test_labels"});
  if (named != nullptr && named != &samples) return *named;
  const auto is_other = [&](const Tensor& array) { return &array != &samples; };
  if (std::ranges::count_if(arrays, is_other) != 1)
    reject(file, "it has no labels; give them with --labels FILE, or as an array y");
  return *std::ranges::find_if(arrays, is_other);
}

/// Each label is a number, or a row of scores.
std::vector<std::int64_t> read_labels(ArrayFile& source, const Tensor& samples, const std::string& file) {
  const Tensor& array = find_labels(source.arrays(), samples, file);
  const std::int64_t count = samples.shape[0];
  if (element_count(array.shape) == 0)
    reject(file, "array {} holds no numbers; labels count the classes from 0", excerpt(array.name));
  if (array.shape.empty() || array.shape[0] != count) {
    reject(file, "the labels have shape {}, but there are {}", to_string(array.shape),
           count_of(count, "sample"));
  }
  const size_t width = element_count(array.shape) / count;
  std::vector<std::int64_t> labels;
  source.scan(array.name, [&](const Tensor& slice) {
    const std::vector<double> values = slice.values();
    for (size_t at = 0; at < values.size(); at += width) {
      const std::span row = std::span(values).subspan(at, width);
      if (width == 1 && !is_label(row[0]))
        reject(file, "label {} is {}; labels count the classes from 0", labels.size(), row[0]);
      labels.push_back(width == 1 ? static_cast<std::int64_t>(row[0])
                                  : std::ranges::max_element(row) - row.begin());
    }
    return true;
  });
  return labels;
}

bool lies_from_0_to_1(const Tensor& slice) {
  const auto is_outside = [](double value) { return value < 0 || value > 1; };  // which NaN is not
  if (slice.type != ElementType::kFloat32) return std::ranges::none_of(slice.values(), is_outside);
  return std::ranges::none_of(
      std::span(reinterpret_cast<const float*>(slice.bytes.data()), slice.bytes.size() / sizeof(float)),
      is_outside);
}

Dataset list_array(const fs::path& data, const fs::path& labels) {
  ArrayFile source(data);
  const std::string name = data.string();
  const Tensor& samples = find_samples(source.arrays(), name);
  if (samples.shape.empty() || element_count(samples.shape) == 0)
    reject(name, "array {} holds no samples", excerpt(samples.name));
  Dataset dataset{.array = samples.name,
                  .bytes = samples.type == ElementType::kUint8,
                  .elements = element_count(samples.shape) / samples.shape[0]};
  if (!dataset.bytes)
    source.scan(samples.name, [&](const Tensor& slice) { return dataset.unit = lies_from_0_to_1(slice); });
  std::optional<ArrayFile> apart;
  const fs::path file = identify_input(data);
  for (const std::int64_t label : labels.empty() ? read_labels(source, samples, name)
                                                 : read_labels(apart.emplace(labels), samples, labels)) {
    const std::int64_t index = std::ssize(dataset.samples);
    dataset.samples.push_back({fmt::format("{}#{}", name, index), file, index, label});
  }
  return dataset;
}

}  // namespace

std::vector<std::string> read_names(const fs::path& file) {
  std::vector<std::string> names = split(decode_text(read_input(file), file), '\n');
  std::erase(names, "");
  return names;
}

std::vector<std::string> list_classes(const fs::path& data, const fs::path& labels) {
  if (std::error_code ignored; !fs::is_directory(data, ignored)) return {};
  if (!labels.empty()) return read_names(labels);
  const std::vector<fs::path> folders = folders_in(data);
  if (std::ranges::all_of(folders, is_label, number_of)) return {};
  std::vector<std::string> names;
  names.reserve(folders.size());
  for (const fs::path& folder : folders) names.push_back(folder.filename());
  return names;
}

Dataset list_dataset(const fs::path& data, const fs::path& labels) {
  std::error_code ignored;
  return fs::is_directory(data, ignored) ? list_images(data, labels) : list_array(data, labels);
}

}  // namespace harrow
