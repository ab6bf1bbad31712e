#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "data/cells.h"
#include "data/dataset.h"
#include "data/labels.h"
#include "data/sound.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/input_names.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

bool is_label(double value) {
  return value >= 0 && value < limits::kVariables && value == std::floor(value);
}

bool is_image(std::string_view name) {
  if (name.size() > 3 && lowercase(name.substr(name.size() - 3)) == ".gz") name.remove_suffix(3);
  static constexpr std::array<std::string_view, 14> kExtensions = {".png", ".jpg", ".jpeg", ".jfif", ".bmp",
                                                                   ".gif", ".pam", ".pbm",  ".pgm",  ".pnm",
                                                                   ".ppm", ".tif", ".tiff", ".webp"};
  return std::ranges::count(kExtensions, lowercase(name.substr(std::min(name.rfind('.'), name.size())))) > 0;
}

using IsSample = bool (*)(std::string_view name);

/// Its samples and folders, sorted. A link that is named like a sample counts as one, so no sample takes a
/// call.
std::vector<FolderEntry> entries_of(const fs::path& folder, IsSample is_sample) {
  using enum FolderEntry::Kind;
  std::vector<FolderEntry> entries;
  for (FolderEntry& entry : list_folder(folder)) {
    // Archives and editors leave such files and folders behind.
    if (entry.name.starts_with('.') || entry.name == "__MACOSX") continue;
    if (entry.kind != kFolder && is_sample(entry.name)) {
      entries.push_back({std::move(entry.name), kFile});
    } else if (std::error_code ignored;
               entry.kind == kFolder ||
               (entry.kind == kUnknown && fs::is_directory(folder / entry.name, ignored))) {
      entries.push_back({std::move(entry.name), kFolder});
    }
  }
  std::ranges::sort(entries, {}, &FolderEntry::name);
  return entries;
}

/// The `identity` is that of identify_folder().
struct SampleFolder {
  fs::path path;
  std::string identity;
  IsSample is_sample;
  std::vector<FolderEntry> entries = entries_of(path, is_sample);

  [[nodiscard]] SampleFolder inner(const std::string& name) const {
    std::error_code ignored;
    const fs::path own = path / name;
    return {own, fs::is_symlink(own, ignored) ? identify_folder(own) : identity + name + '/', is_sample};
  }
};

void add_files(const SampleFolder& folder, std::int64_t label, int depth, std::vector<Sample>& samples) {
  constexpr int kDeepest = 8;  // links can form a loop
  const std::string place = folder.path / "";
  for (const auto& [name, kind] : folder.entries) {
    if (kind == FolderEntry::Kind::kFile) {
      samples.push_back({place + name, folder.identity + name, 0, label});
    } else {
      if (depth == kDeepest) reject(place + name, "folders nest deeper than {}", kDeepest);
      add_files(folder.inner(name), label, depth + 1, samples);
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

std::vector<fs::path> folders_in(const SampleFolder& root) {
  std::vector<fs::path> folders;
  for (const auto& [name, kind] : root.entries) {
    if (kind == FolderEntry::Kind::kFolder) folders.push_back(root.path / name);
  }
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
  if (count > 1 || (count == 1 && (folders.size() == 1 || !folders_in({*split}).empty()))) {
    reject(root.string(), "{} looks like a part of a data set, not a class; give one part, as in --data {}",
           split->filename().string(), shell_word(split->string()));
  }
}

/// Files that lie side by side have no labels but those of a list.
Dataset list_loose_files(const DataRequest& request, const SampleFolder& root) {
  Dataset dataset;
  add_files(root, 0, 0, dataset.samples);
  if (!dataset.samples.empty() && !request.labels.empty() && request.wants_labels)
    read_labels(request, dataset);
  return dataset;
}

Dataset list_by_class(const DataRequest& request, const SampleFolder& root,
                      const std::vector<fs::path>& folders) {
  if (request.wants_tags) return list_loose_files(request, root);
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
    add_files(root.inner(name), dataset.is_in_order ? names.at(name) : own, 0, dataset.samples);
  }
  return dataset;
}

Dataset list_files(const DataRequest& request, IsSample is_sample) {
  const SampleFolder root{request.data, identify_folder(request.data), is_sample};
  const std::vector<fs::path> folders = folders_in(root);
  return folders.empty() ? list_loose_files(request, root) : list_by_class(request, root, folders);
}

}  // namespace

Dataset list_sounds(const DataRequest& request) {
  Dataset dataset;
  if (std::error_code ignored; fs::is_directory(request.data, ignored)) {
    dataset = list_files(request, is_sound);
  } else if (is_sound(request.data.native())) {
    dataset.samples = {{request.data, identify_input(request.data)}};
    if (request.wants_labels && !request.labels.empty()) read_labels(request, dataset);
  }
  dataset.bytes = false;
  return dataset;
}

Dataset list_images(const DataRequest& request) {
  Dataset dataset = list_files(request, is_image);
  if (dataset.samples.empty())
    reject(request.data.string(),
           "no image lies in it or in a folder for its class, as in cat/1.png; WAV and FLAC files need a "
           "model whose input is one row of values");
  return dataset;
}

}  // namespace harrow
