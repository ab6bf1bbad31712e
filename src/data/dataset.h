#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace harrow {

struct Sample {
  /// For the user: the image's path, or the file's with `#` and the index.
  std::string name;
  std::string file;
  std::int64_t index = 0;
  /// As the data has it: a number, or a place in Dataset::label_names. See data/labels.h.
  std::int64_t label = 0;
};

/// Data, listed but not yet turned into specs.
struct Dataset {
  std::vector<Sample> samples;
  bool has_labels = false;
  /// If the labels are names: those, sorted. With `is_in_order`, they are the model's classes in its order.
  std::vector<std::string> label_names;
  bool is_in_order = false;
  /// The name of the array that holds the samples; empty for images.
  std::string array;
  /// Whether the values are 8-bit ones, or else all lie from 0 to 1.
  bool bytes = true;
  bool unit = true;
  /// Of one sample of an array.
  std::int64_t elements = 0;
  /// The same for the arrays that are named after the model's inputs.
  std::map<std::string, std::int64_t> named_inputs;
};

struct DataRequest {
  std::filesystem::path data;
  /// It may be empty. For images it has the classes' names, and else the labels.
  std::filesystem::path labels;
  /// Without this, labels are left unread, and so may be anything.
  bool wants_labels = true;
  /// The names of the model's inputs, the one that is perturbed first.
  std::vector<std::string> inputs;
};

/// These throw InputError.
Dataset list_images(const DataRequest& request);
Dataset list_arrays(const DataRequest& request);

/// Gives the samples the labels in `file`, which is an array or text.
void read_labels(const std::filesystem::path& file, Dataset& dataset);

}  // namespace harrow
