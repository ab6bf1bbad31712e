#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "data/array_file.h"
#include "data/spread.h"
#include "harrow/error.h"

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
  /// For the user: where the labels are from.
  std::string label_source;
  /// The name of the array that holds the samples; empty for images and sounds.
  std::string array;
  /// Whether it is a file of 8-bit values.
  bool bytes = true;
  /// Of enough of its values to settle their scale. Samples that lie from 0 to 1 may be left out.
  Spread spread;
  /// How many of those samples leave 0 to 1.
  std::int64_t past_unit = 0;
  /// Of one sample of an array.
  Shape shape;
  /// The elements of a sample in the arrays that are named after the model's inputs.
  std::map<std::string, std::int64_t> named_inputs;
};

constexpr std::string_view kTagSet = "tags ";

struct DataRequest {
  std::filesystem::path data;
  /// It may be empty. For images it has the classes' names, and else the labels.
  std::filesystem::path labels;
  /// Without this, labels are left unread, and so may be anything.
  bool wants_labels = true;
  /// The names of the model's inputs, the one that is perturbed first.
  std::vector<std::string> inputs;
  /// The column of `labels` that has them; may be empty.
  std::string label_column;
  /// The lines of `--classes`.
  std::vector<std::string> classes;
  /// A sample's labels are a flag for each tag. They become one name: kTagSet, and a digit for each.
  bool wants_tags = false;
};

/// These throw InputError.
Dataset list_images(const DataRequest& request);
/// Of one file too. It has no samples if there is no sound.
Dataset list_sounds(const DataRequest& request);
Dataset list_arrays(const DataRequest& request, ArrayFile& source);

/// Gives the samples the labels in the request's file of those, which is an array or text.
void read_labels(const DataRequest& request, Dataset& dataset);

/// What `read` makes of the first sample for which it throws no InputError. The others' own rows will say
/// why.
template <typename Read>
auto first_readable(const Dataset& dataset, const Read& read) {
  for (const Sample& sample : dataset.samples) {
    try {
      return read(sample);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the first one's is thrown below
    }
  }
  return read(dataset.samples.at(0));
}

}  // namespace harrow
