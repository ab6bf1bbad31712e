#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "data/cells.h"
#include "data/dataset.h"
#include "data/labels.h"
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

bool is_image(const fs::path& file) {
  return std::ranges::any_of(std::array{".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".pam", ".pbm",
                                        ".pgm", ".pnm", ".ppm", ".tif", ".tiff", ".webp"},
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

/// The parts of a data set hold the classes' folders in turn.
void check_no_splits(const fs::path& root, const std::vector<fs::path>& folders) {
  const auto is_split = [](const fs::path& folder) {
    const std::string name = lowercase(folder.filename().native());
    return std::ranges::any_of(
        std::array{"train", "training", "test", "testing", "val", "valid", "validation", "dev", "eval"},
        [&](const char* word) {
          return name == word || name.ends_with(std::string("_") + word) ||
                 name.starts_with(word + std::string("_"));
        });
  };
  const auto count = std::ranges::count_if(folders, is_split);
  const auto split = std::ranges::find_if(folders, is_split);
  if (count > 1 || (count == 1 && (folders.size() == 1 || !folders_in(*split).empty()))) {
    reject(root.string(), "{} looks like a part of a data set, not a class; give one part, as in --data {}",
           split->filename().string(), shell_word(split->string()));
  }
}

/// Images that lie side by side have no labels but those of a list.
Dataset list_loose_images(const DataRequest& request) {
  Dataset dataset;
  add_images(request.data, 0, 0, dataset.samples);
  if (!dataset.samples.empty() && !request.labels.empty() && request.wants_labels)
    read_labels(request, dataset);
  return dataset;
}

Dataset list_by_class(const DataRequest& request, const std::vector<fs::path>& folders) {
  const fs::path& names_file = request.labels;
  // A list of the classes may have the folders' numbers in any order.
  const Vocabulary classes(request.classes);
  const auto is_listed = [&](const fs::path& folder) { return classes.find(folder.filename()).has_value(); };
  const bool numbered = names_file.empty() && std::ranges::all_of(folders, is_label, number_of) &&
                        !std::ranges::all_of(folders, is_listed);
  const auto names =
      names_file.empty() ? std::map<std::string, std::int64_t>() : read_class_names(names_file);
  if (names_file.empty()) check_no_splits(request.data, folders);
  Dataset dataset{.has_labels = request.wants_labels, .is_in_order = !names_file.empty()};
  dataset.label_source = "the folders' names";
  if (dataset.is_in_order) dataset.label_names = read_names(names_file);
  if (!request.label_column.empty())
    reject("--label-column", "the folders in {} give the labels, and no column does", request.data.string());
  for (const fs::path& folder : folders) {
    const std::string name = folder.filename();
    if (dataset.is_in_order && !names.contains(name)) {
      check_no_splits(request.data, folders);
      reject(names_file.string(), "no line names the class {}", excerpt(name));
    }
    if (!numbered && !dataset.is_in_order) dataset.label_names.push_back(name);
    const std::int64_t own =
        numbered ? static_cast<std::int64_t>(number_of(folder)) : &folder - folders.data();
    add_images(folder, dataset.is_in_order ? names.at(name) : own, 0, dataset.samples);
  }
  return dataset;
}

}  // namespace

Dataset list_images(const DataRequest& request) {
  const std::vector<fs::path> folders = folders_in(request.data);
  Dataset dataset = folders.empty() ? list_loose_images(request) : list_by_class(request, folders);
  if (dataset.samples.empty())
    reject(request.data.string(), "no image lies in a folder for its class, as in cat/1.png");
  return dataset;
}

}  // namespace harrow
