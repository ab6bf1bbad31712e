#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace harrow {

struct Sample {
  /// For the user: the image's path, or the file's with `#` and the index.
  std::string name;
  std::string file;
  std::int64_t index = 0;
  std::int64_t label = 0;
};

/// Labelled data, listed but not yet turned into specs.
struct Dataset {
  std::vector<Sample> samples;
  /// The name of the array that holds the samples; empty for images.
  std::string array;
  /// Whether the values are 8-bit ones, or else all lie from 0 to 1.
  bool bytes = true;
  bool unit = true;
  /// Of one sample of an array.
  std::int64_t elements = 0;
};

/// `data` is a folder with a folder of images for each class, or a NumPy file. `labels`, which may be empty,
/// is a list of the classes' names or an array of labels. Throws InputError.
Dataset list_dataset(const std::filesystem::path& data, const std::filesystem::path& labels);

/// The lines of a text file that are not blank. Throws InputError.
std::vector<std::string> read_names(const std::filesystem::path& file);

/// The names of that data's classes, by label; none if it has only numbers.
std::vector<std::string> list_classes(const std::filesystem::path& data, const std::filesystem::path& labels);

}  // namespace harrow
